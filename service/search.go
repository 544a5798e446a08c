package service

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/models"
)

const (
	// exactCharacters of a token leave one in 14 million, few enough to sift through.
	exactCharacters = 4
	maxSifted       = 2000
)

var (
	keyStart  = regexp.MustCompile(`^[0-9a-z-]{3,36}$`)
	uuidStart = regexp.MustCompile(`^[0-9a-f-]*$`)
)

// Search finds the keys that begin with three or more characters, in any letter case.
func (s *Service) Search(ctx context.Context, text string) (found models.Found, err error) {
	if key, err := models.ParseKey(text); err == nil {
		text = key
	}
	prefix := strings.ToLower(strings.TrimPrefix(text, "#"))
	if !keyStart.MatchString(prefix) {
		return found, nil
	}
	numbers, err := keysStarting(byIndex(s.read(ctx), "orders", "orders_order_no"), "order_no", prefix)
	if err != nil {
		return found, err
	}
	tokens, err := keysStarting(byIndex(s.read(ctx), "order_tokens", "PRIMARY"), "token", prefix)
	if err != nil {
		return found, err
	}
	refused, err := keysStarting(byIndex(s.read(ctx), "key_attempts", "PRIMARY"), "token", prefix)
	if err != nil {
		return found, err
	}
	firstPage := func(keys, except []string) []string {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { _, is := slices.BinarySearch(except, key); return is })
		found.More = found.More || len(keys) > models.DefaultPageSize
		return keys[:min(len(keys), models.DefaultPageSize)]
	}
	if found.Orders, err = s.briefs(ctx, firstPage(numbers, nil)); err != nil {
		return found, err
	}
	slices.Reverse(found.Orders)
	if found.Tokens, err = s.unusedTokens(ctx, firstPage(tokens, numbers)); err != nil {
		return found, err
	}
	// Unless every token was read, a key that is not among them may still have a row.
	if keys := firstPage(refused, tokens); len(keys) > 0 && len(tokens) < maxSifted {
		err = s.read(ctx).Where("token IN ? AND ordinal = 1", keys).Order("token, outcome").Find(&found.Attempts).Error
	}
	return found, err
}

func (s *Service) unusedTokens(ctx context.Context, keys []string) (tokens []*models.Token, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	err = s.read(ctx).Where("token IN ? AND state <> ?", keys, string(models.StateUsed)).Order("created_at DESC").Find(&tokens).Error
	for _, token := range tokens {
		token.State = token.StateAt(s.now())
	}
	return tokens, err
}

// keysStarting reads ranges of a case-sensitive index, so that no write pays for a second one.
// The keys come sorted, each once.
func keysStarting(index *gorm.DB, column, prefix string) (keys []string, err error) {
	var bounds []any
	for _, start := range spellings("", prefix) {
		bounds = append(bounds, start, start+"~") // sorts after every character of a key
	}
	inRange := "(" + column + " >= ? AND " + column + " < ?)"
	err = index.Where(inRange+strings.Repeat(" OR "+inRange, len(bounds)/2-1), bounds...).Limit(maxSifted).Pluck(column, &keys).Error
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(strings.ToLower(key), prefix) })
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// spellings lists, in each letter case, as much of a prefix as it takes to narrow a range. Of
// what could begin a UUID that is all of it, since UUIDs made by the clock begin alike.
func spellings(start, rest string) []string {
	if rest == "" || len(start) >= exactCharacters && !uuidStart.MatchString(start) {
		return []string{start}
	}
	all := spellings(start+rest[:1], rest[1:])
	if upper := strings.ToUpper(rest[:1]); upper != rest[:1] {
		all = append(spellings(start+upper, rest[1:]), all...)
	}
	return all
}
