package main

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/bench/load"
)

const (
	maxMemoryMB  = 150
	memoryStages = 5
	// longRuns is how many times --seconds a run lasts where the server needs time to settle.
	longRuns = 2
)

// ceilingRow shows the rate that OrderOnce's HTTP alone allows on this machine.
func ceilingRow(s *session, sh *sheet) error {
	return s.againstPlain(sh, entry{label: "GET /healthz", workload: timed(func(_ *arena, c *load.Conn) error {
		c.Start(http.MethodGet, "/healthz")
		_, err := c.Expect(http.StatusOK, nil)
		return err
	})})
}

func memoryRow(s *session, sh *sheet) error {
	return s.inArena(entry{}, func(a *arena) error {
		for range memoryStages {
			result, err := a.measure(load.Limit{Count: max(1, s.Keys/memoryStages)}, a.smallOrder)
			if err != nil {
				return err
			}
			usage, err := a.serverPID().Usage()
			if err != nil {
				return err
			}
			sh.add(fmt.Sprintf("Up to %s keys", whole(int(a.placed.Load()))), result,
				"%.0f MB resident now; a peak under %d MB: %s", megabytes(usage.RSSBytes), maxMemoryMB, verdict(result.peakMB < maxMemoryMB))
		}
		return nil
	})
}

// overloadRow multiplies the clients. A client that is turned away sends the same request again, either after
// Retry-After or at once. An operation is an order, with its retries; the run lasts until each is placed.
func overloadRow(s *session, sh *sheet) error {
	usual, _, err := s.overload(s.Connections, true)
	if err != nil {
		return err
	}
	sh.add(whole(s.Connections)+" clients", usual, "")
	for _, multiple := range s.Overload {
		for _, clients := range []struct {
			habit   string
			patient bool
		}{{"honour Retry-After", true}, {"retry at once", false}} {
			result, shed, err := s.overload(multiple*s.Connections, clients.patient)
			if err != nil {
				return err
			}
			sh.add(whole(multiple*s.Connections)+" clients that "+clients.habit, result,
				"%.2f× of that rate; %.2f answers of 503 an order", result.rate/usual.rate, shed)
		}
	}
	return nil
}

func (s *session) overload(connections int, patient bool) (result sample, shedPerOrder float64, err error) {
	err = s.inArena(entry{connections: connections}, func(a *arena) error {
		var shed, inTime atomic.Int64
		warmUp, length := s.runTime(), longRuns*s.runTime()
		start := time.Now().Add(warmUp)
		result, err = a.measure(load.Limit{Time: warmUp + length}, func(c *load.Conn) error {
			n := a.next()
			startOrder(c, customerOf(n), keyOf(n))
			answer, err := c.Send(a.smallBasket(c, n, customers))
			for ; err == nil && answer.Status == http.StatusServiceUnavailable; answer, err = c.Resend() {
				shed.Add(1)
				if answer.RetryAfter == 0 {
					return errors.New("a 503 came without Retry-After")
				}
				if patient {
					time.Sleep(answer.RetryAfter)
				}
			}
			if err != nil {
				return err
			}
			if answer.Status != http.StatusCreated {
				return fmt.Errorf("want 201 or 503, got %d: %.300s", answer.Status, answer.Body)
			}
			a.placed.Add(1)
			if since := time.Since(start); since >= 0 && since < length {
				inTime.Add(1)
			}
			return nil
		})
		// The rate leaves out the first rush, and the end, when the last clients wait beside an idle server.
		result.rate = float64(inTime.Load()) / length.Seconds()
		shedPerOrder = float64(shed.Load()) / float64(a.placed.Load())
		return err
	})
	return result, shedPerOrder, err
}
