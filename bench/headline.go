package main

import (
	"errors"
	"fmt"
	"slices"
)

// headlineRow is a piece of work on which OrderOnce must beat a rival by some ratio.
type headlineRow struct {
	name, title string
	rival       string
	must, goal  float64
	workload    workload
	connections int      // if not --connections
	unable      []string // baselines that have no such operation
}

var headlineRows = []headlineRow{
	{name: "small", title: "Orders of 1 to 5 lines", rival: fiber, must: 3, goal: 4, workload: smallOrders},
	{name: "retail", title: "Real baskets", rival: fiber, must: 3.5, goal: 4, workload: timed((*arena).retailOrder)},
	{name: "flash-before", title: "Flash sale, before it sells out", rival: fiber, must: 8, goal: 10, workload: flashBefore},
	{name: "flash-after", title: "Flash sale, after it sells out", rival: fiber, must: 8, goal: 10, workload: flashAfter},
	{name: "flash-whole", title: "Flash sale, whole: half get a unit", rival: fiber, must: 8, goal: 10, workload: flashWhole},
	{name: "tokens", title: "Tokens", rival: textbook, must: 2.5, goal: 3, workload: tokens, unable: []string{redisLock, fiber}},
	{name: "replays", title: "Replays", rival: textbook, must: 4, goal: 6, workload: replays, unable: []string{redisLock}},
	{name: "alone", title: "One client alone", rival: textbook, must: 1, goal: 1.3, workload: smallOrders, connections: 1},
}

// contest is a headline row that has been run.
type contest struct {
	headlineRow
	entries []entry
	results map[string]rounds // by contestant
}

func (s *session) runHeadline() error {
	var contests []contest
	var failures []error
	for _, row := range headlineRows {
		if !s.chose("headline", row.name) || s.ctx.Err() != nil {
			continue
		}
		if row.name == "retail" && len(s.retail.baskets) == 0 {
			s.printf("\nReal baskets are skipped: there are no CSV files in %s.", s.Retail)
			continue
		}
		if c, err := s.runContest(row); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
		} else {
			contests = append(contests, c)
		}
	}
	s.printHeadline(contests)
	return errors.Join(append(failures, s.writeChart(contests))...)
}

func (s *session) runContest(row headlineRow) (c contest, err error) {
	c = contest{headlineRow: row, results: map[string]rounds{}}
	for _, name := range s.Contestants {
		if slices.Contains(row.unable, name) {
			continue
		}
		e := entry{label: name, contestant: name, redis: name == redisLock, connections: row.connections, workload: row.workload}
		if isBaseline(name) {
			if e.pool, err = s.poolFor(row.name, e); err != nil {
				return c, err
			}
		}
		c.entries = append(c.entries, e)
	}
	results, err := s.alternate(row.name, c.entries)
	for i, result := range results {
		c.results[c.entries[i].contestant] = result
	}
	return c, err
}

// ratios compares OrderOnce with a baseline, round by round. It is empty unless both ran.
func (c contest) ratios(baseline string, figure func(sample) float64) []float64 {
	if c.results[baseline] == nil {
		return nil
	}
	return c.results[orderonce].over(c.results[baseline], figure)
}
