package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	envPrefix     = "ORDERONCE"
	envFileSuffix = "_FILE"
	// maxSecretBytes keeps a wrong path, such as a database's or a device's, from being read whole.
	maxSecretBytes = 64 << 10
)

// secretFromFile gives a flag that is tagged secret, and is not on the command line, the
// content of the file that its variable with _FILE names.
func secretFromFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("secret") {
		return nil, nil
	}
	variable := flag.Envs[0]
	path := os.Getenv(variable + envFileSuffix)
	switch {
	case path == "":
		return nil, nil
	case os.Getenv(variable) != "":
		return nil, fmt.Errorf("%s and %[1]s%s are both set; unset one", variable, envFileSuffix)
	}
	secret, err := readSecret(path)
	if err != nil {
		// The path is left out, because a secret is often put in its place by mistake.
		return nil, fmt.Errorf("%s%s must name a readable file that holds the value: %w", variable, envFileSuffix, err)
	}
	return secret, nil
}

func readSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	secret := strings.TrimRight(string(content), "\r\n")
	switch {
	case err != nil:
		return "", errors.Unwrap(err)
	case len(content) > maxSecretBytes:
		return "", fmt.Errorf("it is over %d KiB", maxSecretBytes>>10)
	case strings.TrimSpace(secret) == "":
		return "", errors.New("it is empty")
	}
	return secret, nil
}

// describeFlag adds to a flag's help its variables.
func describeFlag(value *kong.Value) string {
	if len(value.Tag.Envs) == 0 {
		return value.Help
	}
	notes := "$" + value.Tag.Envs[0]
	if value.Tag.Has("secret") {
		notes += "[" + envFileSuffix + "]"
	}
	return value.Help + " (" + notes + ")"
}

// strayVariables lists the variables that have our prefix and set no flag. They only earn a
// warning, because Kubernetes adds such names for a Service called orderonce.
func strayVariables(app *kong.Application) (stray []string) {
	known := map[string]bool{}
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error { // which cannot fail
		if flag, ok := node.(*kong.Flag); ok {
			for _, variable := range flag.Envs {
				known[variable], known[variable+envFileSuffix] = true, flag.Tag.Has("secret")
			}
		}
		return next(nil)
	})
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, envPrefix+"_") && !strings.HasPrefix(name, envPrefix+"_TEST_") && !known[name] {
			stray = append(stray, name)
		}
	}
	return stray
}
