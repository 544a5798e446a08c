package canonjson_test

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/canonjson"
)

func TestTheFormIsPinned(t *testing.T) {
	for spelled, canonical := range map[string]string{
		` { "b" : [ 1 , null ] , "a" : { } , "" : true } `: `{"":true,"a":{},"b":[1,null]}`,
		`"\u00e9\/\ud83d\ude00\u000a\u0001<"`:              `"é/😀\n\u0001<"`,
		`[0, -0.0, 0e9, 1.0, 10E-1, 1.5e2, -1.50, 0.001]`:  `[0,0,0,1,1,150,-15e-1,1e-3]`,
		`[9007199254740993, 1e18, 10000000000000000000]`:   `[9007199254740993,1000000000000000000,1e19]`,
	} {
		form, err := canonjson.Append(nil, []byte(spelled), 2)
		require.NoError(t, err)
		require.Equal(t, canonical, string(form))
	}
	for _, bad := range []string{``, `{`, `[1,]`, `1 2`, `{"a":1,"\u0061":2}`, `"\ud800"`, `[[[]]]`} {
		_, err := canonjson.Append(nil, []byte(bad), 2)
		require.Error(t, err, bad)
	}
}

var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

// meaning reads JSON by other means: the standard library, and exact fractions.
func meaning(t *testing.T, text []byte) any {
	var exact func(value any) any
	exact = func(value any) any {
		switch value := value.(type) {
		case json.Number:
			fraction, _ := new(big.Rat).SetString(string(value))
			return [1]string{fraction.String()}
		case []any:
			for i := range value {
				value[i] = exact(value[i])
			}
		case map[string]any:
			for name := range value {
				value[name] = exact(value[name])
			}
		}
		return value
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	require.NoError(t, decoder.Decode(&value))
	return exact(value)
}

func FuzzAppend(f *testing.F) {
	for _, seed := range []string{`{"b":[1.50,"\u00e9"],"a":{"c":-0.001e+3}}`, `123456789012345678901234567890`, `1e99999999999999999999`, `[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		form, err := canonjson.Append(nil, text, 16)
		if err != nil {
			return
		}
		again, err := canonjson.Append(nil, form, 16)
		require.NoError(t, err)
		require.Equal(t, form, again)
		if !hugeExponent.Match(text) {
			require.Equal(t, meaning(t, text), meaning(t, form))
		}
	})
}
