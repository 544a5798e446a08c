package keyheader_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/keyheader"
)

func parse(values ...string) (string, error) {
	return keyheader.Parse(http.Header{keyheader.Name: values})
}

func TestRefusals(t *testing.T) {
	for wanted, headers := range map[error][][]string{
		keyheader.ErrMissing:   {nil, {""}, {`""`}, {" "}},
		keyheader.ErrSeveral:   {{"a", "b"}, {"", "a"}, {"a", "A"}},
		keyheader.ErrMalformed: {{`"`}, {`"a`}, {`"a\"`}, {`"a"b"`}, {`"\n"`}, {"é"}, {"a\tb"}, {strings.Repeat("a", 256)}},
	} {
		for _, values := range headers {
			_, err := parse(values...)
			require.ErrorIs(t, err, wanted, "%q", values)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"abc", `"abc"`, `"a\"b\\"`, `a"b`, `" a "`, `"`, strings.Repeat("a", 255)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		key, err := parse(value)
		if err != nil {
			return
		}
		require.Regexp(t, `^[ -~]{1,255}$`, key)
		quoted, err := parse(strconv.Quote(key), value)
		require.NoError(t, err)
		require.Equal(t, key, quoted)
	})
}
