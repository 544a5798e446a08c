package main

import (
	"debug/buildinfo"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/orderonce/orderonce/bench/rig"
	"github.com/orderonce/orderonce/internal/testrig"
)

// maxP99Share is the most that OrderOnce's p99 may be of its rival's, with many clients.
const maxP99Share = 1.0 / 3

var sampleColumns = []string{"Per second", "p50 ms", "p99 ms", "Server CPU µs", "Database CPU µs", "Generator CPU µs", "Peak MB"}

func (s sample) cells() (cells []string) {
	for _, value := range []float64{s.rate, s.p50Ms, s.p99Ms, s.serverCPU, s.databaseCPU, s.generatorCPU, s.peakMB} {
		cells = append(cells, figure(value))
	}
	return cells
}

func (s sample) String() string {
	return fmt.Sprintf("%s/s, p99 %s ms, CPU µs: server %.0f, database %.0f, generator %.0f",
		figure(s.rate), figure(s.p99Ms), s.serverCPU, s.databaseCPU, s.generatorCPU)
}

// figure drops the decimals that noise would fill.
func figure(value float64) string {
	switch {
	case value == 0:
		return "–"
	case value < 1:
		return fmt.Sprintf("%.2f", value)
	case value < 10:
		return fmt.Sprintf("%.1f", value)
	default:
		return whole(int(math.Round(value)))
	}
}

func whole(n int) string { return humanize.Comma(int64(n)) }

// spread is the median of the rounds' ratios, with the lowest and the highest.
func spread(ratios []float64) string {
	switch len(ratios) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%.2f×", ratios[0])
	default:
		return fmt.Sprintf("%.2f× (%.2f–%.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
	}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// table is a heading row and the rows under it.
type table [][]string

func (s *session) printTable(title string, t table) {
	if len(t) < 2 {
		return
	}
	s.printf("\n## %s\n", title)
	for _, row := range slices.Insert(t, 1, slices.Repeat([]string{"---"}, len(t[0]))) {
		s.printf("| %s |", strings.Join(row, " | "))
	}
}

func (s *session) printSetting() error {
	hardware, err := rig.Hardware()
	if err != nil {
		return err
	}
	flush, err := rig.FlushTime(s.dir)
	if err != nil {
		return err
	}
	database := s.engine.Version + ", every commit flushed"
	if s.Engine != testrig.SQLite {
		database += fmt.Sprintf(", a buffer pool of %s MiB, no binary log", whole(s.BufferPool))
	}
	s.printf("# Benchmark of %s\n", time.Now().UTC().Format(time.DateOnly))
	s.printf("- Machine: %s; an fsync takes %s ms. The server, the database and the load generator share it.", hardware, figure(milliseconds(flush)))
	s.printf("- Database: %s.", database)
	s.printf("- Built with: %s.", runtime.Version())
	s.printf("- Load: %d connections, %s products, runs of %g s. Rounds: %d, of which figures are medians. CPU is for one operation.",
		s.Connections, whole(len(s.catalogue)), s.Seconds, s.Rounds)
	if len(s.ServeFlag) > 0 {
		s.printf("- OrderOnce is not on its defaults: `%s`.", strings.Join(s.ServeFlag, " "))
	}
	if s.StockFirst {
		s.printf("- The baselines take stock first.")
	}
	if s.baselineBinary == "" {
		return nil
	}
	libraries, err := libraryVersions(s.baselineBinary)
	s.printf("- Baselines: %s.", libraries)
	return err
}

func libraryVersions(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	names := map[string]string{"github.com/gin-gonic/gin": "gin", "github.com/gofiber/fiber/v3": "Fiber", "gorm.io/gorm": "GORM"}
	var versions []string
	for _, module := range info.Deps {
		if name, wanted := names[module.Path]; wanted {
			versions = append(versions, name+" "+module.Version)
		}
	}
	return strings.Join(versions, ", "), nil
}

func (s *session) printHeadline(contests []contest) {
	summary := table{{"Work", "Against", "Ratio (range)", "Must reach", "Goal", "p99, as a share of theirs"}}
	details := table{slices.Concat([]string{"Work", "Contestant", "Pool"}, sampleColumns, []string{"OrderOnce's ratio"})}
	var pools []string
	for _, c := range contests {
		if ratios := c.ratios(c.rival, rateOf); ratios != nil {
			summary = append(summary, c.summary(ratios))
		}
		for _, e := range c.entries {
			pool, ratio := "", ""
			if isBaseline(e.contestant) {
				pool, ratio = whole(e.pool), spread(c.ratios(e.contestant, rateOf))
				pools = append(pools, fmt.Sprintf("%s/%s=%d", c.name, e.contestant, e.pool))
			}
			details = append(details, slices.Concat([]string{c.title, e.label, pool}, c.results[e.contestant].typical().cells(), []string{ratio}))
		}
	}
	s.printTable("Ratios", summary)
	s.printTable("Each contestant", details)
	if pools != nil {
		s.printf("\nTo run again with these pools, and no trial: `--pool %s`", strings.Join(pools, ","))
	}
}

func (c contest) summary(ratios []float64) []string {
	share := median(c.ratios(c.rival, p99Of))
	p99 := fmt.Sprintf("%.2f", share)
	if c.connections != 1 {
		p99 += "; under ⅓: " + verdict(share < maxP99Share)
	}
	return []string{
		c.title, c.rival, spread(ratios),
		fmt.Sprintf("%g×: %s", c.must, verdict(median(ratios) >= c.must)),
		fmt.Sprintf("%g×: %s", c.goal, verdict(median(ratios) >= c.goal)),
		p99,
	}
}
