//go:build linux

package faults

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"
)

// followFeed reads the event feed through the faults, as a warehouse would, until the shop has
// closed and a page that was asked for after that is not full.
func (b *buyer) followFeed(closed *atomic.Bool) {
	const pageSize, path = 500, "/admin/api/events?limit=500"
	for next := path; b.ctx.Err() == nil; {
		last := closed.Load()
		answer := b.expectOK(Get("", next))
		var page struct {
			Data       []struct{ Data Order }
			NextCursor string `json:"next_cursor"`
		}
		if answer.Status != http.StatusOK || json.Unmarshal(answer.Body, &page) != nil {
			return
		}
		for _, event := range page.Data {
			b.ledger.fed[event.Data.OrderNo] = append(b.ledger.fed[event.Data.OrderNo], event.Data.Status)
		}
		next = path + "&cursor=" + url.QueryEscape(page.NextCursor)
		if len(page.Data) < pageSize {
			if last {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// checkFeed wants each change announced once and in order. An order that no buyer was told of may
// have landed after the feed's last page.
func (l *ledger) checkFeed(p *purchase, order *storedOrder) {
	var want []string
	if order != nil {
		want = slices.Compact([]string{"placed", order.status})
	}
	if got := l.fed[p.key]; !slices.Equal(got, want) && (p.ordered || got != nil) {
		l.report(WrongFeed, "%s: the feed said %v of %v", p.key, got, want)
	}
}
