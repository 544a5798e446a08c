package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

var poolSizes = []int{2, 4, 8, 16, 32, 64, 128}

// alternate runs each entry once a round, on a fresh database. Each round starts one entry further on.
func (s *session) alternate(row string, entries []entry) ([]rounds, error) {
	results := make([]rounds, len(entries))
	for round := range s.Rounds {
		for turn := range entries {
			i := (round + turn) % len(entries)
			var result sample
			err := s.inArena(entries[i], func(a *arena) (err error) {
				result, err = a.warmAndRun(entries[i].workload, s.runTime())
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", entries[i].label, err)
			}
			s.logf("%s, round %d, %s: %s", row, round+1, entries[i].label, result)
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

func (a *arena) warmAndRun(work workload, length time.Duration) (sample, error) {
	run, err := work(a)
	if err != nil {
		return sample{}, err
	}
	if _, err := run(length / 4); err != nil {
		return sample{}, err
	}
	return run(length)
}

// poolFor is a baseline's pool size in a row: the one pinned by --pool, or else the best in a trial.
func (s *session) poolFor(row string, e entry) (int, error) {
	if pinned := cmp.Or(s.Pool[row+"/"+e.contestant], s.Pool[e.contestant], e.connections); pinned > 0 {
		return pinned, nil
	}
	// Every size gets a short run, and the best two get another.
	sizes, rates := slices.Clone(poolSizes), map[int]float64{}
	e.pool = sizes[len(sizes)/2]
	err := s.inArena(e, func(a *arena) error {
		run, err := e.workload(a)
		if err != nil {
			return err
		}
		if _, err := run(s.runTime() / 8); err != nil {
			return err
		}
		for _, heat := range [][]int{sizes, sizes[:2]} {
			for _, size := range heat {
				if err := a.setPool(size); err != nil {
					return err
				}
				result, err := run(s.runTime() / 6)
				if err != nil {
					return err
				}
				rates[size] += result.rate
			}
			slices.SortFunc(heat, func(x, y int) int { return cmp.Compare(rates[y], rates[x]) })
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("%s, trying pool sizes: %w", e.label, err)
	}
	s.logf("%s, %s: pool sizes, best first: %v", row, e.label, sizes)
	return sizes[0], nil
}

// isPoolName reports whether name is a baseline, or a row, a slash and a baseline.
func isPoolName(name string) bool {
	rowName, baseline, hasRow := strings.Cut(name, "/")
	if !hasRow {
		return isBaseline(name)
	}
	return isBaseline(baseline) && slices.ContainsFunc(headlineRows, func(row headlineRow) bool { return row.name == rowName })
}
