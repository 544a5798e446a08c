package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/orderonce/orderonce/bench/load"
)

// receiver counts webhooks by their id, and closes complete when it has seen enough.
type receiver struct {
	want     int
	complete chan struct{}

	mu      sync.Mutex
	seen    map[string]bool
	repeats int
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	id := request.Header.Get("Webhook-Id")
	if r.seen[id] {
		r.repeats++
		return
	}
	if r.seen[id] = true; len(r.seen) == r.want {
		close(r.complete)
	}
}

func (r *receiver) counts() (seen, repeats int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.seen), r.repeats
}

func webhooksRow(s *session, sh *sheet) error {
	r := &receiver{want: s.Items, complete: make(chan struct{}), seen: map[string]bool{}}
	server := httptest.NewServer(r)
	defer server.Close()
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("a secret for the benchmark alone"))
	return s.inArena(entry{flags: []string{"--webhook-url", server.URL, "--webhook-secret", secret}}, func(a *arena) error {
		start := time.Now()
		result, err := a.measure(load.Limit{Count: s.Items}, a.smallOrder)
		if err != nil {
			return err
		}
		placed := time.Now()
		early, _ := r.counts()
		sh.add("Small orders, with a receiver", result, "%s of %s events had arrived by the last answer", whole(early), whole(s.Items))

		select {
		case <-r.complete:
		case <-time.After(catchUpLimit):
		case <-s.ctx.Done():
		}
		seen, repeats := r.counts()
		if seen != s.Items {
			return fmt.Errorf("%d of %d events arrived", seen, s.Items)
		}
		sh.add("Deliveries, from the first order on", sample{rate: float64(seen) / time.Since(start).Seconds()},
			"the last came %.1f s after the last order; %d came twice", time.Since(placed).Seconds(), repeats)
		return nil
	})
}
