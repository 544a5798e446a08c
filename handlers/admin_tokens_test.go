package handlers_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

const keyLinks = `href="/admin/tokens/([^"]+)"`

func TestAdminTellsAKeysStory(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ann, other := customer("ann"), s.another()
		key, secondTab := s.token(ann), uuid.NewString()
		s.order(ann, key, basket("MUG", 101)).refused(422, "out_of_stock")
		s.order(ann, key, basket("MUG", 2, `"metadata":{"big":12345678901234567890}`)).is(201)
		other.order(ann, key, basket("MUG", 2, `"metadata":{"big":12345678901234567890}`)).is(201)
		s.order(ann, key, basket("MUG", 3)).refused(422, "key_reused")
		s.order(customer("bob"), key, basket("MUG", 2)).refused(422, "key_taken")
		s.order(ann, secondTab, basket("MUG", 2)).refused(422, "possible_duplicate")
		s.call(ann, "POST /order-tokens/"+key+"/void", "").is(200)
		s.flushAttempts()
		other.flushAttempts()

		c := s.clerk()
		c.open("/admin/tokens/"+key).is(200).omits("Void…").says("Used", "Token issued", "Out of stock", "Order placed", "Retry replayed",
			"Changed request stopped", "Another customer's key", "as bob", "Duplicate stopped", secondTab, "Void came too late",
			"$36.00", "2 × Mug", "Stored answer", "Status 201", `"big": 12345678901234567890`)
		c.open("/admin/tokens/"+secondTab).is(200).says("A client's UUID, for customer ann", "Duplicate stopped", "That order is "+key, "turned down")
		c.open("/admin/orders/"+key).says("Ordered once.", "We stopped 3 duplicates.")
		c.open("/admin/orders/" + secondTab).is(404).says("no such order")
		c.open("/admin/tokens/" + uuid.NewString()).is(404)

		s.pass(service.HistoryKept + time.Minute)
		s.sweep()
		assert.Zero(t, s.count("key_attempts"))
		s.clerk().open("/admin/tokens/"+key).says("Token issued", "Order placed", "no longer kept").omits("Retry")
	})
}

func TestAdminVoids(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ann, c := customer("ann"), s.clerk()
		unused, used, refused := s.token(ann), s.token(ann), uuid.NewString()
		s.order(ann, used, basket("MUG", 1)).is(201)
		s.order(ann, refused, basket("NONE", 1)).refused(422, "unknown_product")
		s.flushAttempts()
		for _, key := range []string{unused, refused} {
			c.post("/admin/tokens/"+key+"/void").is(200).says("The key is voided", "Voided", "by staff", "never will be")
			s.order(ann, key, basket("TEA", 1)).refused(422, "key_voided")
		}
		c.post("/admin/tokens/" + used + "/void").says("could not be voided")
		assert.Equal(t, 1, s.count("orders WHERE status = 'placed'"))
	})
}

func TestAdminFiltersTokens(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		lapsed := s.token(customer("a/b & c"))
		s.pass(25 * time.Hour)
		waiting, client := s.token(customer("ann")), uuid.NewString()
		s.order(customer("ann"), client, basket("MUG", 1)).is(201)
		between := time.Now().UTC().Add(time.Hour).Format("2006-01-02T15:04")
		c := s.clerk()
		for query, want := range map[string][]string{
			"":                           {client, waiting, lapsed},
			"state=expired":              {lapsed},
			"state=issued":               {waiting},
			"source=client":              {client},
			"customer_id=a%2Fb+%26+c":    {lapsed},
			"from=" + between:            {client, waiting},
			"before=" + between:          {lapsed},
			"state=voided&customer_id=x": nil,
		} {
			assert.Equal(t, want, c.walk("/admin/tokens?limit=2&"+query, keyLinks), query)
		}
		for _, query := range []string{"state=lost", "from=yesterday", "cursor=!", "customer_id=%00"} {
			c.open("/admin/tokens?" + query).is(400).says("must")
		}
	})
}

func TestAttemptsAreBoundedAndStillCounted(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ann, stormy := models.Caller{Kind: models.Customer, CustomerID: "ann"}, uuid.NewString()
		for range 3 {
			for range 10_000 {
				s.service.RecordAttempt(ann, stormy, true, nil)
			}
			s.flushAttempts()
		}
		s.service.RecordAttempt(ann, stormy, false, models.Refuse(models.KeyReused, ""))
		s.flushAttempts()
		assert.Equal(t, 11, s.count("key_attempts"))
		c := s.clerk()
		c.open("/admin/tokens/"+stormy).says("Retry replayed, 29,991 times", "Changed request stopped")

		for range 10_000 {
			s.service.RecordAttempt(ann, uuid.NewString(), true, nil)
		}
		s.flushAttempts()
		recorded := s.count("key_attempts") - 11
		assert.Less(t, recorded, 2000)
		overview, err := s.service.Overview(t.Context(), 24, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, models.Stopped{Replayed: 40_000, Changed: 1, Unrecorded: int64(10_000 - recorded)}, overview.Stopped)
		c.open("/admin").says("40,001 duplicates stopped", "Left out of their keys' stories")
	})
}

func TestAttemptsOutlastAFailedFlush(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		rename := func(from, to string) {
			for _, table := range []string{"key_attempts", "duplicate_counts"} {
				require.NoError(t, s.db.Write.Exec("ALTER TABLE "+table+from+" RENAME TO "+table+to).Error)
			}
		}
		rename("", "_away")
		s.service.RecordAttempt(models.Caller{Kind: models.Customer, CustomerID: "ann"}, uuid.NewString(), true, nil)
		require.Error(t, s.service.FlushAttempts(t.Context()))
		rename("_away", "")
		s.flushAttempts()
		assert.Equal(t, 1, s.count("key_attempts WHERE times = 1"))
		assert.Equal(t, 1, s.count("duplicate_counts WHERE replayed = 1 AND unrecorded = 0"))
	})
}

// Not parallel, since other tests' allocations would be counted.
func TestRecordingAllocatesNothingForAnOrderOrAStorm(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	ann, key := models.Caller{Kind: models.Customer, CustomerID: "ann"}, uuid.NewString()
	for _, replayed := range []bool{false, true} {
		assert.Zero(t, testing.AllocsPerRun(10_000, func() { s.service.RecordAttempt(ann, key, replayed, nil) }))
	}
}
