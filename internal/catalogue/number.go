package catalogue

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const minusSigns = "-−–"

var (
	errNotANumber = errors.New("is not a plain number")
	errNegative   = errors.New("is negative")
	errTooPrecise = errors.New("has too many decimals")

	scientific = regexp.MustCompile(`^\d+([.,]\d+)?[eE][-+]?\d+$`)

	// Spaces and apostrophes only ever group digits.
	groupMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ")

	// For each decimal mark, the numbers that it can spell: plain, in threes, or in lakhs and crores.
	spellings = map[string]*regexp.Regexp{".": spelling(`\.`, `,`), ",": spelling(`,`, `\.`)}
)

func spelling(decimal, group string) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(
		`^(\d*|[1-9]\d{0,2}(?:(?: \d{3})+|(?:%[2]s\d{3})+)|[1-9]\d?(?:%[2]s\d\d)+%[2]s\d{3})(?:%[1]s(\d+))?$`, decimal, group))
}

// decimal is a number as digits, so that no float ever rounds it.
type decimal struct{ whole, fraction string }

func parseDecimal(text, decimalMark string) (decimal, bool) {
	parts := spellings[decimalMark].FindStringSubmatch(text)
	if parts == nil {
		return decimal{}, false
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, parts[1])
	return decimal{whole: digits, fraction: parts[2]}, true
}

// parseScaled returns a number times ten to the power of digits. With no
// decimalMark it tries both, and refuses a number that they read differently.
func parseScaled(text string, digits int, decimalMark string) (int64, error) {
	if strings.IndexAny(text, minusSigns) == 0 {
		return 0, errNegative
	}
	if scientific.MatchString(text) {
		return 0, errors.New("is in scientific notation, which may have dropped digits; format the column as a number")
	}
	number, err := readNumber(groupMarks.Replace(text), decimalMark)
	if err != nil {
		return 0, err
	}
	fraction := strings.TrimRight(number.fraction, "0")
	if len(fraction) > digits {
		return 0, errTooPrecise
	}
	scaled, err := strconv.ParseInt("0"+number.whole+fraction+strings.Repeat("0", digits-len(fraction)), 10, 64)
	if err != nil {
		return 0, errors.New("is too large")
	}
	return scaled, nil
}

func readNumber(text, decimalMark string) (decimal, error) {
	if decimalMark != "" {
		number, ok := parseDecimal(text, decimalMark)
		if !ok {
			return number, fmt.Errorf("%w with %q as its decimal mark", errNotANumber, decimalMark)
		}
		return number, nil
	}
	withPoint, pointFits := parseDecimal(text, ".")
	withComma, commaFits := parseDecimal(text, ",")
	switch {
	case pointFits && commaFits && withPoint != withComma:
		return decimal{}, errors.New(`is ambiguous: its mark could part thousands or decimals; ` +
			`write it without a thousands mark, or name the decimal mark with --decimal point or --decimal comma`)
	case pointFits:
		return withPoint, nil
	case commaFits:
		return withComma, nil
	}
	return decimal{}, errNotANumber
}
