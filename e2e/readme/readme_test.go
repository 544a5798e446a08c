package readme_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var curlBlock = regexp.MustCompile("(?s)```sh\n([^`]*curl [^`]*)```")

func TestTheCurlLinesMakeOneOrder(t *testing.T) {
	testrig.Program(t, "curl")
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	block := curlBlock.FindSubmatch(readme)
	require.NotNil(t, block)
	database := testrig.SQLite.NewDatabase(t)
	instance := testrig.Serve(t, database, "--demo")

	shell := exec.Command(testrig.Program(t, "sh"), "-ec", strings.ReplaceAll(string(block[1]), "127.0.0.1:8080", instance.Addr))
	shell.Dir = t.TempDir()
	output, err := shell.CombinedOutput()
	require.NoError(t, err, string(output))

	require.Equal(t, 2, strings.Count(string(output), "201 Created"), string(output))
	require.Equal(t, 1, strings.Count(string(output), "Idempotent-Replayed: true"), string(output))
	var orders int
	require.NoError(t, testrig.OpenSQL(t, database).QueryRow("SELECT COUNT(*) FROM orders").Scan(&orders))
	require.Equal(t, 1, orders)
}
