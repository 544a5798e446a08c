package database_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/database"
)

func TestMistakenLocationMakesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	const neither = "must be the path of a SQLite file, or a URL"
	for location, want := range map[string]string{
		"":                         neither,
		":memory:":                 neither,
		"localhost:3306":           neither,
		"sqlite:shop.db":           neither,
		"postgres://u:secret@h/db": neither,
		"u:secret@127.0.0.1/shop":  neither,
		"u:secret@tcp(h:1)/shop":   neither,
		"nowhere/shop.db":          "its folder does not exist",
		".":                        "it is a folder",
	} {
		_, err := database.Open(t.Context(), location)
		require.ErrorContains(t, err, want, location)
		assert.NotContains(t, err.Error(), "secret")
	}
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.True(t, database.IsFile("./shop@2.db"))
}
