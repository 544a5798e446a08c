package database

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestURLNamesHosts(t *testing.T) {
	for location, want := range map[string][]string{
		"mysql://u:p@db/shop":                          {"tcp db:3306"},
		"mysql://u:p%2C%40@a:1,b,[::1]:3/shop?pool=4":  {"tcp a:1", "tcp b:3306", "tcp [::1]:3"},
		"mysql://u:p,q@a,b/shop":                       {"tcp a:3306", "tcp b:3306"},
		"mysql://u@localhost/shop?socket=/run/my.sock": {"unix /run/my.sock"},
		"mysql://u:p@/shop?socket=%2Frun%2Fa@b.sock":   {"unix /run/a@b.sock"},
	} {
		configs, _, err := parseMySQLURL(location)
		require.NoError(t, err, location)
		var got []string
		for _, config := range configs {
			got = append(got, config.Net+" "+config.Addr)
			assert.Equal(t, "u", config.User)
			assert.Equal(t, "shop", config.DBName)
			assert.Empty(t, config.Params, "options of ours must not reach the server")
		}
		assert.Equal(t, want, got, location)
	}
}

func TestEachHostVerifiesItsOwnName(t *testing.T) {
	configs, _, err := parseMySQLURL("mysql://u@a,b/shop?tls=true")
	require.NoError(t, err)
	assert.Equal(t, "a", configs[0].TLS.ServerName)
	assert.Equal(t, "b", configs[1].TLS.ServerName)
}

func TestBadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for location, want := range map[string]string{
		"mysql://u:secret@db":                             "must look like",
		"mysql://u:secret@db/":                            "must look like",
		"mysql://u:secret@/shop":                          "must look like",
		"mysql://u:secret@a,/shop":                        "must look like",
		"mysql://u:secret@db:port/shop":                   "must look like",
		"mysql://u:secret#1@db/shop":                      "percent-encoded",
		"mysql://u:secret/1@db/shop":                      "percent-encoded",
		"mysql://u:1/secret@db/shop":                      "percent-encoded",
		"mysql://u:secret%@db/shop":                       "percent-encoded",
		"mysql://u:secret@db/shop?tls=true;pool=2":        "must look like",
		"mysql://u:secret@db/shop?pool=0":                 "pool",
		"mysql://u:secret@db/shop?socket=/s":              "no other host",
		"mysql://u:secret@db/shop?tls=maybe":              "maybe",
		"mysql://u:secret@db/shop?tls-ca=none.pem":        "none.pem",
		"mysql://u:secret@db/shop?tls-ca=url.go":          "no PEM certificate",
		"mysql://u:secret@db/shop?tls-cert=url.go":        "tls-key",
		"mysql://u:secret@db/shop?tls-ca=a&tls=preferred": "verified TLS",
	} {
		_, _, err := parseMySQLURL(location)
		require.ErrorContains(t, err, want, location)
		assert.NotContains(t, err.Error(), "secret")
	}
}
