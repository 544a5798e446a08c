package handlers_test

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/models"
)

const pastEventRetention = 31 * 24 * time.Hour

func (s *shop) feed(cursor string) reply {
	return s.call(backOffice, "GET /admin/api/events?limit=500&cursor="+cursor, "")
}

// placeMany places n orders, each for a customer of its own, and returns the ids of their events.
func (s *shop) placeMany(n int) []string {
	request, err := models.ParseOrderRequest([]byte(basket("TEA", 1)), models.Customer)
	require.NoError(s.t, err)
	ids := make([]string, n)
	var placing sync.WaitGroup
	for i := range ids {
		key := uuid.NewString()
		ids[i] = "evt_" + key + "_1"
		placing.Go(func() {
			_, err := s.service.PlaceOrder(s.t.Context(), models.Caller{Kind: models.Customer, CustomerID: key}, key, request)
			assert.NoError(s.t, err)
		})
	}
	placing.Wait()
	return ids
}

// eventIDs is column("id") for long pages.
func (r reply) eventIDs() (ids []string) {
	var page struct{ Data []struct{ ID string } }
	require.NoError(r.t, json.Unmarshal([]byte(r.is(200).body), &page))
	for _, event := range page.Data {
		ids = append(ids, event.ID)
	}
	return ids
}

func TestFeedShowsEachOrderAsItWasThen(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		empty := s.feed("").is(200)
		assert.Equal(t, "[]", empty.get("data"))

		key, ann := uuid.NewString(), customer("ann")
		placed := s.order(ann, key, basket("MUG", 2, `"metadata":{"ship_to":"1 High St"}`)).is(201)
		confirmed := s.call(backOffice, "POST /admin/api/orders/"+key+"/confirm", "").is(200)
		cancelled := s.call(backOffice, "POST /admin/api/orders/"+key+"/cancel", "").is(200)
		// A replay, a repeat and a refusal change nothing, so they are not events.
		s.order(ann, key, basket("MUG", 2, `"metadata":{"ship_to":"1 High St"}`)).is(201)
		s.call(backOffice, "POST /admin/api/orders/"+key+"/cancel", "").is(200)
		s.order(ann, uuid.NewString(), basket("MUG", 101)).refused(422, "out_of_stock")

		page := s.feed(empty.get("next_cursor")).is(200)
		assert.Equal(t, []string{"evt_" + key + "_1", "evt_" + key + "_2", "evt_" + key + "_3"}, page.column("id"))
		assert.Equal(t, []string{"order.placed", "order.confirmed", "order.cancelled"}, page.column("type"))
		assert.Equal(t, []string{placed.body, confirmed.body, cancelled.body}, page.column("data"))
		assert.Equal(t, placed.get("created_at"), page.get("data", 0, "timestamp"))

		end := s.feed(page.get("next_cursor")).is(200)
		assert.Equal(t, "[]", end.get("data"))
		assert.Equal(t, page.get("next_cursor"), end.get("next_cursor"))

		s.call(backOffice, "POST /admin/api/customers/ann/erase", "").is(200)
		erased := s.feed("")
		assert.Len(t, erased.eventIDs(), 3)
		assert.NotContains(t, erased.body, "High St")
	})
}

func TestFeedRefusesOtherCallersAndOtherCursors(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.placeMany(2)
		s.call(nil, "GET /admin/api/events", "").refused(401, "unauthorized")
		s.call(customer("ann"), "GET /admin/api/events", "").refused(403, "forbidden")
		s.call(backOffice, "GET /admin/api/events?limit=501", "").refused(400, "invalid_request")
		ofOrders := s.call(backOffice, "GET /admin/api/orders?limit=1", "").get("next_cursor")
		for _, cursor := range []string{"!", ofOrders, *models.Cursor("feed -1 -")} {
			s.feed(cursor).refused(400, "invalid_request")
		}
		for _, ofAnotherHistory := range []string{"feed 1 evt_other_1", "feed 3 evt_other_1", "feed 9223372036854775807 -"} {
			s.feed(*models.Cursor(ofAnotherHistory)).refused(410, "cursor_expired")
		}
	})
}

func TestFeedPagesThroughALongOutbox(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		want := append(s.placeMany(600), s.placeMany(501)...)
		var got []string
		cursor := ""
		for _, size := range []int{500, 500, 101, 0} {
			page := s.feed(cursor)
			require.Len(t, page.eventIDs(), size)
			got, cursor = append(got, page.eventIDs()...), page.get("next_cursor")
		}
		assert.ElementsMatch(t, want, got)
		assert.Zero(t, s.count("event_outbox"))
	})
}

func TestFeedNeitherWaitsForNorMissesALateCommit(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		if s.db.IsSQLite() {
			t.Skip("with one writer, nothing commits out of turn")
		}
		key := uuid.NewString()
		s.order(customer("ann"), key, basket("TEA", 1)).is(201)
		cursor := s.feed("").is(200).get("next_cursor")

		late := s.db.Write.Begin()
		defer late.Rollback()
		require.NoError(t, late.Exec("UPDATE orders SET status = 'confirmed', version = 2 WHERE order_no = ?", key).Error)
		require.NoError(t, late.Exec("INSERT INTO event_outbox (order_no, status, version, created_at) VALUES (?, 'confirmed', 2, ?)", key, time.Now()).Error)
		for _, n := range []int{1, 5, 300} {
			overtaking := s.placeMany(n)
			page := s.feed(cursor)
			assert.ElementsMatch(t, overtaking, page.eventIDs())
			cursor = page.get("next_cursor")
			require.NoError(t, late.Exec("SELECT 1").Error) // or the server would drop it as idle
		}
		require.NoError(t, late.Commit().Error)
		assert.Equal(t, []string{"evt_" + key + "_2"}, s.feed(cursor).eventIDs())
	})
}

func TestFeedWritesNothingWhenThereIsNothingNew(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.placeMany(1)
		cursor := s.feed("").is(200).get("next_cursor")
		// Whatever tried to write would wait for this transaction, and fail.
		writer := s.another().db.Write.Begin()
		defer writer.Rollback()
		require.NoError(t, writer.Exec("UPDATE event_feed SET last_position = 7").Error)
		assert.Empty(t, s.feed(cursor).eventIDs())
	})
}

func TestFeedNeverPassesAGap(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.placeMany(3)
		s.sweep()
		require.NoError(t, s.db.Write.Exec("UPDATE events SET position = 9 WHERE position = 2").Error)
		s.feed("").refused(503, "unavailable")
	})
}

func TestEventsLeaveTheFeedAfterThirtyDays(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		start := s.feed("").get("next_cursor")
		s.placeMany(2)
		behind := s.call(backOffice, "GET /admin/api/events?limit=1", "").get("next_cursor")
		caughtUp := s.feed("").get("next_cursor")
		s.pass(29 * 24 * time.Hour)
		recent := s.placeMany(1)
		s.sweep()
		assert.Len(t, s.feed(start).eventIDs(), 3)

		s.pass(2 * 24 * time.Hour)
		s.sweep()
		assert.Equal(t, 1, s.count("events"))
		s.feed(start).refused(410, "cursor_expired")
		s.feed(behind).refused(410, "cursor_expired")
		assert.Equal(t, recent, s.feed(caughtUp).eventIDs())
		assert.Equal(t, recent, s.feed("").eventIDs())

		// Positions go on from where they were, even once every event has gone.
		caughtUp = s.feed("").get("next_cursor")
		s.pass(pastEventRetention)
		s.sweep()
		assert.Zero(t, s.count("events"))
		afresh := s.feed("").is(200).get("next_cursor")
		next := s.placeMany(1)
		assert.Equal(t, next, s.feed(caughtUp).eventIDs())
		assert.Equal(t, next, s.feed(afresh).eventIDs())
	})
}

func TestAuditFindsMissingAndRepeatedEvents(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		key := uuid.NewString()
		s.order(customer("ann"), key, basket("TEA", 1)).is(201)
		s.sweep()
		s.call(backOffice, "POST /admin/api/orders/"+key+"/confirm", "").is(200)
		for _, damage := range [][2]string{
			{"UPDATE event_outbox SET version = 1", "UPDATE event_outbox SET version = 2"},
			{"UPDATE events SET version = 2", "UPDATE events SET version = 1"},
			{"UPDATE events SET order_no = 'other'", fmt.Sprintf("UPDATE events SET order_no = '%s'", key)},
			{"INSERT INTO event_outbox SELECT 99, order_no, status, version, created_at FROM events", "DELETE FROM event_outbox WHERE id = 99"},
		} {
			require.NoError(t, s.db.Write.Exec(damage[0]).Error)
			_, breaches, err := s.service.Audit(t.Context())
			require.NoError(t, err)
			require.Len(t, breaches, 1, damage[0])
			assert.Equal(t, []string{key}, breaches[0].Examples)
			require.NoError(t, s.db.Write.Exec(damage[1]).Error)
		}
	})
}
