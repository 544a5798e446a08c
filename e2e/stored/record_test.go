package stored_test

import (
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

var record = flag.String("record", "", "write this build's fixtures to a new directory of this name in testdata")

const century = "876000h"

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("-record NAME adds the fixtures of a new schema version")
	}
	release := filepath.Join("testdata", *record)
	require.NoError(t, os.Mkdir(release, 0o755))
	for _, engine := range []testrig.Engine{testrig.SQLite, testrig.MariaDB} {
		database := engine.NewDatabase(t)
		instance := testrig.Serve(t, database, "--token-ttl", century, "--retention", century)
		exchanges := trade(t, instance)
		for i := range exchanges {
			exchanges[i] = exchanges[i].sendTo(t, instance)
		}
		instance.Stop()

		data, recorded := fixture(release, engine)
		text, err := json.MarshalIndent(exchanges, "", " ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(recorded, append(text, '\n'), 0o644))
		dump(t, engine, database, data)
	}
}

// trade stores one of everything, and returns the requests that read it back or repeat it.
func trade(t *testing.T, instance *testrig.Instance) (exchanges []exchange) {
	do := func(e exchange) exchange {
		answered := e.sendTo(t, instance)
		require.Less(t, answered.Status, 300, answered.Answer)
		return answered
	}
	token := func(customer string) string {
		return parse(t, do(exchange{Route: "GET /order-tokens", Customer: customer}).Answer).(map[string]any)["token"].(string)
	}
	order := func(customer, key, body string) string {
		placed := do(exchange{Route: "POST /orders", Customer: customer, Key: key, Body: body})
		changed := exchange{Route: "POST /orders", Customer: customer, Key: key, Body: `{"items":[{"sku":"MUG","quantity":9}]}`}
		exchanges = append(exchanges, placed, changed, exchange{Route: "GET /order-tokens/" + key, Customer: customer})
		return key
	}
	const mugs = `{"items":[{"sku":"MUG","quantity":2},{"sku":"thé vert/1","quantity":1},{"sku":"MUG","quantity":1}],"allow_duplicate":true}`

	do(exchange{Route: "PUT /admin/api/products/MUG", Body: `{"name":"Mug","price":1800,"stock":50}`})
	do(exchange{Route: "PUT /admin/api/products/" + url.PathEscape("thé vert/1"), Body: `{"name":"Thé 🍵","price":750}`})
	exchanges = append(exchanges, do(exchange{Route: "POST /admin/api/products/MUG/stock", Key: "delivery 1", Body: `{"delta":10}`}))

	do(exchange{Route: "POST /admin/api/orders/" + order("17850", token("17850"), mugs) + "/confirm"})
	do(exchange{Route: "POST /admin/api/orders/" + order("17850", uuid.NewString(), mugs) + "/cancel"})
	full := `{"currency":"GBP","items":[{"sku":"WRAP","quantity":3,"unit_price":99,"name":"\"Gift\" wrap"}],
		"adjustments":[{"name":"Sale","amount":-7}],"metadata":{"id":12345678901234567890123,"rate":0.10,"to":{"é":[true,null]}}}`
	order("顧客", uuid.NewString(), full)
	order("erased", uuid.NewString(), full) // its answer goes, which leaves the hash on the order
	do(exchange{Route: "POST /admin/api/customers/erased/erase"})

	for _, key := range []string{token("17850"), uuid.NewString()} {
		do(exchange{Route: "POST /order-tokens/" + key + "/void", Customer: "17850"})
		exchanges = append(exchanges, exchange{Route: "POST /orders", Customer: "17850", Key: key, Body: mugs})
	}
	cursor := parse(t, do(exchange{Route: "GET /admin/api/events?limit=2"}).Answer).(map[string]any)["next_cursor"].(string)
	return append(exchanges,
		exchange{Route: "GET /order-tokens/" + token("17850"), Customer: "17850"},
		exchange{Route: "GET /admin/api/products/MUG"}, exchange{Route: "GET /products"},
		exchange{Route: "GET /admin/api/orders"}, exchange{Route: "GET /admin/api/tokens"},
		exchange{Route: "GET /admin/api/events?cursor=" + cursor})
}

var dumpSettings = regexp.MustCompile(`(?m)^/\*.*\n`)

func dump(t *testing.T, engine testrig.Engine, database, file string) {
	if engine == testrig.SQLite {
		output, err := testrig.Run(t, "backup", file, "--database", database)
		require.NoError(t, err, output)
		return
	}
	address, err := url.Parse(database)
	require.NoError(t, err)
	text, err := exec.Command(testrig.Program(t, "mariadb-dump"), "--no-defaults", "--compact", "--hex-blob", "--default-character-set=utf8mb4",
		"--user=root", "--host="+address.Hostname(), "--port="+address.Port(), address.Path[1:]).Output()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, dumpSettings.ReplaceAll(text, nil), 0o644))
}
