// Package stored_test opens the databases that each release wrote. A fixture is never
// rewritten: if one stops passing, the change has broken somebody's data.
package stored_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// exchange is a request that changes nothing, and the answer that its release gave.
type exchange struct {
	Route, Customer, Key, Body string

	Status   int
	Replayed bool
	Answer   string
}

func (e exchange) sendTo(t *testing.T, instance *testrig.Instance) exchange {
	method, path, _ := strings.Cut(e.Route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, instance.URL+path, strings.NewReader(e.Body))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + testrig.APIKey}, "X-Customer-Id": {e.Customer}, "Idempotency-Key": {e.Key}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	e.Status, e.Replayed, e.Answer = response.StatusCode, response.Header.Get("Idempotent-Replayed") == "true", string(answer)
	return e
}

// fixture names the files of a release. MariaDB and MySQL share theirs.
func fixture(release string, engine testrig.Engine) (data, exchanges string) {
	if engine == testrig.SQLite {
		return filepath.Join(release, "sqlite.db"), filepath.Join(release, "sqlite.json")
	}
	return filepath.Join(release, "mysql.sql"), filepath.Join(release, "mysql.json")
}

func restore(t *testing.T, engine testrig.Engine, file string) (database string) {
	database = engine.NewDatabase(t)
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	if engine == testrig.SQLite {
		require.NoError(t, os.WriteFile(database, data, 0o600))
		return database
	}
	db := testrig.OpenSQL(t, database)
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(data), ";\n"), ";\n") {
		_, err := db.Exec(statement)
		require.NoError(t, err, statement)
	}
	return database
}

// requireKept fails unless every member of then is still in now. A release may add members,
// and reword a refusal.
func requireKept(t *testing.T, then, now any, where string) {
	switch then := then.(type) {
	case map[string]any:
		require.IsType(t, then, now, where)
		for name, value := range then {
			if name != "detail" {
				requireKept(t, value, now.(map[string]any)[name], where+"/"+name)
			}
		}
	case []any:
		require.Len(t, now, len(then), where)
		for i, value := range then {
			requireKept(t, value, now.([]any)[i], where)
		}
	default:
		require.Equal(t, then, now, where)
	}
}

func parse(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func TestEveryReleasesDataOpensWhole(t *testing.T) {
	releases, _ := filepath.Glob("testdata/*")
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
				data, recorded := fixture(release, engine)
				instance := testrig.Serve(t, restore(t, engine, data), "--sweep-interval", "24h")
				text, err := os.ReadFile(recorded)
				require.NoError(t, err)
				var exchanges []exchange
				require.NoError(t, json.Unmarshal(text, &exchanges))
				require.NotEmpty(t, exchanges)

				for _, then := range exchanges {
					now := then.sendTo(t, instance)
					require.Equal(t, []any{then.Status, then.Replayed}, []any{now.Status, now.Replayed}, "%s: %s", then.Route, now.Answer)
					requireKept(t, parse(t, then.Answer), parse(t, now.Answer), then.Route)
				}
				fresh := exchange{Route: "POST /orders", Customer: "new", Key: uuid.NewString(), Body: `{"items":[{"sku":"MUG","quantity":1}]}`}
				require.Equal(t, http.StatusCreated, fresh.sendTo(t, instance).Status)
			})
		})
	}
}
