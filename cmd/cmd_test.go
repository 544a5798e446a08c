package cmd_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// secret must never be printed, whatever flag it is given to.
const secret = "hush-hush-0123456789"

// run runs a line such as "NAME=value serve --flag" in dir, with no other variables.
func run(t *testing.T, dir, line string) (output string, status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, testrig.Binary(t))
	command.Dir, command.Env = dir, []string{}
	for word := range strings.FieldsSeq(line) {
		if strings.HasPrefix(word, "ORDERONCE_") {
			command.Env = append(command.Env, word)
		} else {
			command.Args = append(command.Args, word)
		}
	}
	text, _ := command.CombinedOutput() // the status says how it ended
	return string(text), command.ProcessState.ExitCode()
}

func writeFile(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAMistakeIsToldWithItsFix(t *testing.T) {
	dir, closed := t.TempDir(), testrig.Loopback(testrig.FreePort())
	writeFile(t, dir, "empty", "\n")
	writeFile(t, dir, "huge", strings.Repeat("x", 1<<20))
	writeFile(t, dir, "short", "hush\n")
	busy := testrig.NewProxy(t, closed).Addr
	for _, mistake := range []struct {
		line   string
		status int
		says   string
	}{
		{"--databse x", 2, `did you mean "--database"`},
		{"migrat", 2, `did you mean "migrate"`},
		{"products", 2, `See "orderonce products --help"`},
		{"migrate mysql://shop:" + secret + "@db/shop", 2, "unexpected argument"},
		{"--listen 8080", 2, "such as 127.0.0.1:8080"},
		{"--listen http://localhost", 2, "such as 127.0.0.1:8080"},
		{"--listen " + busy, 1, "choose another address with --listen"},
		{"--listen :8080", 2, "--database must be named"},
		{"--listen :8080 --database x --demo", 2, "loopback only"},
		{"--api-key hush", 2, "16 characters or more"},
		{"--api-key " + secret + "," + secret, 2, "must not hold a comma"},
		{"ORDERONCE_API_KEY=" + secret + "," + secret, 2, "must not hold a comma"},
		{"--admin-password hush", 2, "16 characters or more"},
		{"--jwks-url http://" + closed, 2, "needs --jwt-audience"},
		{"--jwks-url http://" + closed + " --jwt-audience shop", 1, "--jwks-url must be"},
		{"--jwt-issuer shop", 2, "need --jwt-secret or --jwks-url"},
		{"--retention 7d", 2, "such as 30s, 5m or 168h"},
		{"ORDERONCE_WAIT=5", 2, "ORDERONCE_WAIT"},
		{"--currency usd", 2, "in capitals"},
		{"--duplicate-match sku", 2, `"basket","product"`},
		{"--cors-origin shop.example", 1, "https://shop.example"},
		{"--trusted-proxy nginx", 1, "10.0.0.0/8"},
		{"--redis :" + secret + "@" + closed, 1, "redis://host:6379"},
		{"--webhook-url http://" + closed + "/" + secret, 2, "go together"},
		{"--webhook-url http://" + closed + " --webhook-secret " + secret, 1, "whsec_"},
		{"--database postgres://shop:" + secret + "@" + closed + "/shop", 1, "mysql://user:password@host"},
		{"--database mysql://shop:" + secret + "@" + closed + "/shop", 1, closed},
		{"--database nowhere/shop.db", 1, "nowhere"},
		{"ORDERONCE_API_KEY_FILE=" + secret, 2, "ORDERONCE_API_KEY_FILE must name a readable file"},
		{"ORDERONCE_API_KEY_FILE=.", 2, "ORDERONCE_API_KEY_FILE must name a readable file"},
		{"ORDERONCE_DATABASE_FILE=empty migrate", 2, "it is empty"},
		{"ORDERONCE_DATABASE_FILE=huge migrate", 2, "over 64 KiB"},
		{"ORDERONCE_JWT_SECRET_FILE=short", 2, "16 characters or more"},
		{"ORDERONCE_API_KEY_FILE=short ORDERONCE_API_KEY=" + secret, 2, "are both set"},
		{"ORDERONCE_APIKEY=" + secret + " version", 0, "no flag reads ORDERONCE_APIKEY"},
	} {
		output, status := run(t, dir, "ORDERONCE_LISTEN=127.0.0.1:0 "+mistake.line)
		assert.Equal(t, mistake.status, status, "%s\n%s", mistake.line, output)
		assert.Contains(t, output, mistake.says, mistake.line)
		assert.NotContains(t, output, "hush", mistake.line)
		assert.NotContains(t, output, "for this run", mistake.line)
	}
}

func TestACommandThatOnlyReadsCreatesNoFile(t *testing.T) {
	dir := t.TempDir()
	for _, line := range []string{"audit", "audit --database typo.db", "backup copy.db", "serve --no-migrate --listen 127.0.0.1:0"} {
		output, status := run(t, dir, line)
		assert.Equal(t, 1, status, line)
		assert.Contains(t, output, "--database", line)
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)

	for _, line := range []string{"migrate", "audit"} {
		output, status := run(t, dir, line)
		assert.Zero(t, status, output)
	}
}

func TestHelpAndTheManualHaveEveryFlagAndNoSecret(t *testing.T) {
	var environment []string
	for _, name := range []string{"DATABASE", "API_KEY", "ADMIN_PASSWORD", "JWT_SECRET", "REDIS", "WEBHOOK_URL", "WEBHOOK_SECRET"} {
		environment = append(environment, "ORDERONCE_"+name+"="+secret)
	}
	help, status := run(t, "", strings.Join(environment, " ")+" serve --help")
	require.Zero(t, status, help)
	assert.NotContains(t, help, secret)
	assert.Len(t, regexp.MustCompile(`\w\[_FILE]`).FindAllString(help, -1), len(environment))

	manual, err := os.ReadFile("../docs/operations.md")
	require.NoError(t, err)
	flags := regexp.MustCompile(`(?m)^ +--([a-z-]+)(=|  )`).FindAllStringSubmatch(help, -1)
	require.Greater(t, len(flags), 20)
	for _, flag := range flags {
		if name := flag[1]; name != "version" {
			assert.Contains(t, help, "$ORDERONCE_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
			assert.True(t, strings.Contains(string(manual), "`--"+name+"`"), "the manual lacks --%s", name)
		}
	}
}

func TestHelpAndVersionAnswerToTheirUsualNames(t *testing.T) {
	for line, says := range map[string]string{
		"--help": "orderonce --demo", "help": "orderonce --demo", "help audit": "Usage: orderonce audit",
		"version": " go1.", "--version": " go1.",
	} {
		output, status := run(t, "", line)
		assert.Zero(t, status, line)
		assert.Contains(t, output, says, line)
	}
}
