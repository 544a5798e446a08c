package models_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/models"
)

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{
		"V1StGXR8Z5jdHi6BmyT4q", "V1StGXR8Z5-dHi6BmyT4q", "7D444840-9DC0-11D1-B245-5FFDCE74FAD2", "7d4448409dc011d1b2455ffdce74fad2",
		"{7d444840-9dc0-11d1-b245-5ffdce74fad2}", "00000000-0000-0000-0000-000000000000", "null",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := models.ParseKey(text)
		if err != nil {
			require.Equal(t, models.KeyInvalid, models.CodeOf(err))
			return
		}
		require.Regexp(t, `^([0-9A-Za-z]{21}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`, key)
		require.NotEqual(t, "00000000-0000-0000-0000-000000000000", key)
		again, err := models.ParseKey(key)
		require.NoError(t, err)
		require.Equal(t, key, again)
	})
}
