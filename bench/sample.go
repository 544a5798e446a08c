package main

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/bench/rig"
)

// sample is the figures of one run.
type sample struct {
	rate         float64 // operations a second
	p50Ms, p99Ms float64
	// CPU microseconds an operation. Redis counts as database.
	serverCPU, databaseCPU, generatorCPU float64
	peakMB                               float64 // the server's resident memory
}

// workload readies an arena, and returns what measures it for about a given time, as often as is wanted.
type workload func(*arena) (runner, error)

type runner func(time.Duration) (sample, error)

// timed is the workload that repeats a script and needs nothing readied.
func timed(script func(*arena, *load.Conn) error) workload {
	return func(a *arena) (runner, error) {
		return a.repeat(func(c *load.Conn) error { return script(a, c) }), nil
	}
}

func (a *arena) repeat(script load.Script) runner {
	return func(length time.Duration) (sample, error) { return a.measure(load.Limit{Time: length}, script) }
}

// measure runs a script on the arena's crowd.
func (a *arena) measure(limit load.Limit, script load.Script) (sample, error) {
	return a.observe(func() (load.Result, error) { return a.crowd.Run(a.ctx, limit, script) })
}

// observe reads what the processes use during a run.
func (a *arena) observe(run func() (load.Result, error)) (sample, error) {
	before, beforeErr := a.usage()
	result, runErr := run()
	after, afterErr := a.usage()
	if err := errors.Join(runErr, beforeErr, afterErr); err != nil {
		return sample{}, err
	}
	operations := float64(len(result.Latencies))
	cpu := func(pids ...rig.PID) (microseconds float64) {
		for _, pid := range pids {
			microseconds += float64((after[pid].CPU - before[pid].CPU).Microseconds())
		}
		return microseconds / operations
	}
	return sample{
		rate:         operations / result.Elapsed.Seconds(),
		p50Ms:        milliseconds(percentile(result.Latencies, 50)),
		p99Ms:        milliseconds(percentile(result.Latencies, 99)),
		serverCPU:    cpu(a.serverPID()),
		databaseCPU:  cpu(a.engine.PID, a.redisPID),
		generatorCPU: cpu(rig.Self()),
		peakMB:       megabytes(after[a.serverPID()].MaxRSSBytes),
	}, nil
}

func (a *arena) serverPID() rig.PID { return rig.PID(a.server.PID()) }

func (a *arena) usage() (usage map[rig.PID]rig.Usage, err error) {
	usage = map[rig.PID]rig.Usage{}
	for _, pid := range []rig.PID{a.serverPID(), a.engine.PID, a.redisPID, rig.Self()} {
		if usage[pid], err = pid.Usage(); err != nil {
			return nil, err
		}
	}
	return usage, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func megabytes(bytes uint64) float64 { return float64(bytes) / 1e6 }

// percentile picks by nearest rank from sorted values.
func percentile(sorted []time.Duration, percent float64) time.Duration {
	return sorted[int(math.Ceil(percent*float64(len(sorted))/100))-1]
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rounds is one entry's samples, a round each.
type rounds []sample

func (r rounds) each(figure func(sample) float64) (values []float64) {
	for _, s := range r {
		values = append(values, figure(s))
	}
	return values
}

// typical is the median of each figure, and the highest peak of memory.
func (r rounds) typical() sample {
	return sample{
		rate:         median(r.each(rateOf)),
		p50Ms:        median(r.each(func(s sample) float64 { return s.p50Ms })),
		p99Ms:        median(r.each(p99Of)),
		serverCPU:    median(r.each(func(s sample) float64 { return s.serverCPU })),
		databaseCPU:  median(r.each(func(s sample) float64 { return s.databaseCPU })),
		generatorCPU: median(r.each(func(s sample) float64 { return s.generatorCPU })),
		peakMB:       slices.Max(r.each(func(s sample) float64 { return s.peakMB })),
	}
}

// over divides round by round. Runs that are neighbours in time share the machine's mood, which so cancels out.
func (r rounds) over(other rounds, figure func(sample) float64) []float64 {
	ratios := r.each(figure)
	for round := range ratios {
		ratios[round] /= figure(other[round])
	}
	return ratios
}

func rateOf(s sample) float64 { return s.rate }

func p99Of(s sample) float64 { return s.p99Ms }
