package main

import (
	"errors"
	"fmt"
	"time"
)

const (
	minAgedShare = 0.7
	// backlogPerSecond is more expired answers than the sweeper clears in a second under load.
	backlogPerSecond = 80_000
)

// sweepAtOnce spares the minute that the sweeper would wait before it starts.
var sweepAtOnce = []string{"--sweep-interval", "100ms"}

// upkeepRow counts the work that an order leaves for later, and that a short run on the defaults never
// meets: moving its event to the feed, and deleting its mark and its stored answer. It errs on the
// harsh side, since each of these frequent sweeps also counts the overview afresh.
func upkeepRow(s *session, sh *sheet) error {
	soon := (s.runTime() / 4).String()
	return s.againstPlain(sh, entry{
		label:    "Small orders, each cleaned up after " + soon,
		flags:    []string{"--sweep-interval", soon, "--duplicate-window", soon, "--retention", soon},
		workload: smallOrders,
	})
}

// agedRow alternates an empty database with a full one, whose sweeper either rests
// or works without a pause through a backlog of expired answers.
func agedRow(s *session, sh *sheet) error {
	return s.inArena(entry{}, func(a *arena) error {
		h, err := a.writeHistory(s.StoredOrders, false)
		if err != nil {
			return err
		}
		backlog := min(s.StoredOrders, int(backlogPerSecond*longRuns*s.Seconds)*s.Rounds)
		if err := h.addExpiredAnswers(backlog); err != nil {
			return err
		}

		var empty, resting, sweeping rounds
		into := func(results *rounds) func(*arena) error {
			return func(a *arena) error {
				result, err := a.warmAndRun(smallOrders, longRuns*s.runTime())
				*results = append(*results, result)
				return err
			}
		}
		for range s.Rounds {
			err := errors.Join(
				s.inArena(entry{}, into(&empty)),
				a.resume(entry{}, into(&resting)),
				a.resume(entry{flags: sweepAtOnce}, into(&sweeping)),
			)
			if err != nil {
				return err
			}
		}

		left, err := a.db.Count("SELECT COUNT(*) FROM api_idempotency WHERE expires_at < ?", time.Now().UTC().Format(time.DateTime))
		cleared := fmt.Sprintf("it cleared %s of %s expired answers", whole(backlog-left), whole(backlog))
		if left == 0 {
			cleared += ", **so the backlog did not last**"
		}
		share := func(aged rounds) string {
			ratios := aged.over(empty, rateOf)
			return fmt.Sprintf("%s of that rate; at least %g×: %s", spread(ratios), minAgedShare, verdict(median(ratios) >= minAgedShare))
		}
		sh.add("An empty database", empty.typical(), "")
		sh.add(whole(s.StoredOrders)+" orders stored", resting.typical(), "%s", share(resting))
		sh.add("The same, with the sweeper running", sweeping.typical(), "%s; %s", share(sweeping), cleared)
		return err
	})
}
