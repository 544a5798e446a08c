package events_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// memory is what a shop has told its callers, and must stand by on any copy of its data.
type memory struct {
	answers                 map[string]string // by key
	voided, unused, restock string
	cursor                  string
	afterCursor             []string
}

const restock = "POST /admin/api/products/MUG/stock"

func remember(s shop) memory {
	m := memory{answers: map[string]string{}, voided: uuid.NewString()}
	token := func() string {
		var issued struct{ Token string }
		require.NoError(s.t, json.Unmarshal([]byte(s.must(200, "GET /order-tokens", "", "")), &issued))
		return issued.Token
	}
	for _, key := range []string{token(), token(), uuid.NewString(), uuid.NewString()} {
		m.answers[key] = s.must(201, "POST /orders", key, basket)
	}
	m.unused = token()
	s.must(200, "POST /order-tokens/"+m.voided+"/void", "", "")
	m.restock = s.must(200, restock, "delivery-7", `{"delta":5}`)

	// Of the events after the cursor, some are left in the feed and some in the outbox.
	_, m.cursor = s.page("", 500)
	m.afterCursor = s.trade(4)
	s.page(m.cursor, 1)
	m.afterCursor = append(m.afterCursor, s.trade(4)...)
	return m
}

func (m memory) check(s shop) {
	for key, answer := range m.answers {
		assert.Equal(s.t, answer, s.must(201, "POST /orders", key, basket))
		assert.Equal(s.t, answer, s.must(200, "GET /orders/"+key, "", ""))
		assert.Contains(s.t, s.must(422, "POST /orders", key, `{"items":[{"sku":"MUG","quantity":2}]}`), "key_reused")
	}
	assert.Contains(s.t, s.must(422, "POST /orders", m.voided, basket), "key_voided")
	assert.Equal(s.t, m.restock, s.must(200, restock, "delivery-7", `{"delta":5}`))
	assert.Contains(s.t, s.must(422, "POST /orders", m.unused, `{"items":[{"sku":"MUG","quantity":1}]}`), "possible_duplicate")
	s.must(201, "POST /orders", m.unused, basket)
	ids, _ := s.page(m.cursor, len(m.afterCursor))
	assert.Equal(s.t, m.afterCursor, ids)
}

// stoppedShop returns a SQLite file, with commits still in its log, and what it has said.
func stoppedShop(t *testing.T) (string, shop, memory) {
	file := testrig.SQLite.NewDatabase(t)
	s := serve(t, file).stocked()
	before := remember(s)
	s.Kill()
	return file, s, before
}

func execute(t *testing.T, database, statement string) {
	db := testrig.OpenSQL(t, database)
	_, err := db.Exec(statement)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

func TestAMoveToMySQLKeepsEveryKeySpent(t *testing.T) {
	eachServer(t, func(t *testing.T, target string) {
		file, old, before := stoppedShop(t)
		// More rows than one batch holds.
		execute(t, file, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4500)
			INSERT INTO products SELECT 'sku ' || i, 'Thing', i, 'USD', NULL FROM n`)

		succeeds(t, "copy", "--database", file, "--to", target)
		moved := serve(t, target)
		before.check(moved)
		assert.Contains(t, moved.must(200, "GET /admin/api/products/sku%204500", "", ""), `"stock":null`)

		fails(t, "was moved to MySQL", "serve", "--listen", old.Addr, "--database", file)
		fails(t, "was moved to MySQL", "copy", "--database", file, "--to", target)
		execute(t, file, "DELETE FROM orderonce_migrations WHERE version_id > 999000") // as the docs say
		succeeds(t, "audit", "--database", file)
	})
}

func TestCopyRefusesARunningSourceAndATargetWithData(t *testing.T) {
	eachServer(t, func(t *testing.T, target string) {
		file := testrig.SQLite.NewDatabase(t)
		s := serve(t, file).stocked()
		fails(t, "stop every instance", "copy", "--database", file, "--to", target)
		s.trade(1)
		s.Kill()

		serve(t, target).stocked()
		fails(t, "already holds data", "copy", "--database", file, "--to", target)
		fails(t, "--to must be a URL", "copy", "--database", file, "--to", file+"2")
		s.Start()
		s.trade(1)
	})
}

func TestAnInterruptedCopyShutsTheTargetAndLeavesTheSource(t *testing.T) {
	eachServer(t, func(t *testing.T, target string) {
		file, s, before := stoppedShop(t)
		proxy := testrig.NewProxy(t, testrig.HostOf(t, target))
		reached := proxy.Once("INSERT INTO order_items", testrig.HoldRequest)
		copying := testrig.StartProcess(t, &testrig.Process{
			Path: testrig.Binary(t), Args: []string{"copy", "--database", file, "--to", proxy.Route(target)},
			LogFile: filepath.Join(t.TempDir(), "log"), Ready: func() error { return nil },
		})
		<-reached
		fails(t, "locked", "serve", "--listen", s.Addr, "--database", file)
		copying.Kill()

		fails(t, "has not finished", "serve", "--listen", s.Addr, "--database", target)
		fails(t, "has not finished", "audit", "--database", target)
		fails(t, "has not finished", "copy", "--database", file, "--to", target)
		s.Start()
		before.check(s)
	})
}

func TestCopyNoticesAValueThatTheTargetChanged(t *testing.T) {
	eachServer(t, func(t *testing.T, target string) {
		file, _, _ := stoppedShop(t)
		succeeds(t, "migrate", "--database", target)
		execute(t, target, "ALTER TABLE orders MODIFY created_at DATETIME NOT NULL") // drops the fraction
		fails(t, "not the same", "copy", "--database", file, "--to", target)
		fails(t, "has not finished", "audit", "--database", target)
	})
}
