package idempotency_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPublicPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	const module = "github.com/orderonce/orderonce/"
	never := []string{"sqlite", "redis", "prometheus", module + "models", module + "service"}
	for name, alsoNot := range map[string][]string{
		"idempotency":         {"gin-gonic"},
		"idempotency/ginidem": nil,
		"client":              {"gin-gonic", "gorm.io", "mysql", module + "idempotency"},
	} {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+name).Output()
		require.NoError(t, err)
		linked := strings.Fields(string(output))
		require.Contains(t, linked, module+name)
		for _, dependency := range linked {
			for _, banned := range append(alsoNot, never...) {
				require.NotContains(t, dependency, banned, "linked by %s", name)
			}
		}
	}
}
