package main

import (
	"fmt"
	"time"
)

const (
	minAgedShare = 0.7
	// backlogPerSecond is more expired answers than the sweeper clears in a second under load.
	backlogPerSecond = 100_000
)

// agedRow alternates an empty database with a full one: first with nothing to sweep,
// then with a backlog of expired answers that keeps the sweeper running without a pause.
func agedRow(s *session, sh *sheet) error {
	e := entry{flags: []string{"--sweep-interval", "100ms"}}
	stored := whole(s.StoredOrders) + " orders stored"
	return s.inArena(e, func(a *arena) error {
		h, err := a.writeHistory(s.StoredOrders, false)
		if err != nil {
			return err
		}
		empty, aged, err := a.againstEmpty(e)
		if err != nil {
			return err
		}
		addAged(sh, stored+", nothing to sweep", empty, aged, "")

		backlog := min(s.StoredOrders, int(backlogPerSecond*longRuns*s.Seconds)*s.Rounds)
		if err := h.addExpiredAnswers(backlog); err != nil {
			return err
		}
		if empty, aged, err = a.againstEmpty(e); err != nil {
			return err
		}
		left, err := a.db.Count("SELECT COUNT(*) FROM api_idempotency WHERE expires_at < ?", time.Now().UTC().Format(time.DateTime))
		note := fmt.Sprintf("; it cleared %s of %s expired answers", whole(backlog-left), whole(backlog))
		if left == 0 {
			note += ", **so it was idle for part of the time**"
		}
		addAged(sh, stored+", the sweeper running", empty, aged, note)
		return err
	})
}

// againstEmpty runs the arena's own server only for its turns, so that it does not sweep during the others.
func (a *arena) againstEmpty(e entry) (empty, aged rounds, err error) {
	for range a.Rounds {
		for _, side := range []struct {
			enter   func(entry, func(*arena) error) error
			results *rounds
		}{{a.inArena, &empty}, {a.resume, &aged}} {
			err := side.enter(e, func(a *arena) error {
				result, err := a.warmAndRun(smallOrders, longRuns*a.runTime())
				*side.results = append(*side.results, result)
				return err
			})
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return empty, aged, nil
}

// resume runs the arena's stopped server for as long as use takes.
func (a *arena) resume(e entry, use func(*arena) error) error {
	defer a.server.Kill()
	if err := a.launch(e); err != nil {
		return err
	}
	return use(a)
}

func addAged(sh *sheet, label string, empty, aged rounds, note string) {
	ratios := aged.over(empty, rateOf)
	sh.add("An empty database", empty.typical(), "")
	sh.add(label, aged.typical(), "%s of that rate; at least %g×: %s%s", spread(ratios), minAgedShare, verdict(median(ratios) >= minAgedShare), note)
}
