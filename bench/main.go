// Command bench measures OrderOnce against three baselines on one database server, and prints Markdown.
// It needs Linux. Run it on a quiet machine:
//
//	go run -C bench .
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/testrig"
)

type options struct {
	Rows        []string       `default:"headline" enum:"${rows}" help:"What to measure: ${rows}."`
	Contestants []string       `default:"${contestants}" enum:"${contestants}" help:"Who runs the headline rows."`
	Engine      testrig.Engine `default:"mariadb" enum:"mariadb,mysql,sqlite" help:"One of ${enum}. MySQL's mysqld is on PATH, or named in ORDERONCE_TEST_MYSQLD. On SQLite, OrderOnce runs alone."`
	Rounds      int            `default:"3" help:"Runs of each contestant, each on a fresh database."`
	Seconds     float64        `default:"2" help:"Length of a run, after a warm-up a quarter as long."`
	Connections int            `default:"128" help:"Clients at once."`
	Chart       string         `placeholder:"FILE" help:"Write an SVG chart of the headline ratios."`
	Retail      string         `default:"../../shared/data/retail" help:"Directory of the Online Retail CSV files."`

	Binary    string   `type:"existingfile" placeholder:"FILE" help:"Measure this build of OrderOnce, not the working tree."`
	ServeFlag []string `sep:"none" placeholder:"FLAG" help:"Give OrderOnce a flag, as in --serve-flag=--duplicate-window=0."`

	Pool       map[string]int `mapsep:"," placeholder:"NAME=SIZE" help:"Skip the trial of pool sizes, as in fiber=32,flash-before/fiber=4."`
	StockFirst bool           `help:"Have the baselines take stock before writing the order, which is usual and slower."`

	BufferPool     int   `placeholder:"MIB" help:"InnoDB's buffer pool. The default fits the data of the chosen rows."`
	StoredOrders   int   `default:"5000000" help:"Orders stored for the row aged."`
	AdminOrders    int   `default:"1000000" help:"Orders, and tokens, stored for the rows admin and export."`
	CustomerOrders int   `default:"100000" help:"Orders of the one customer in the row big-customer."`
	Keys           int   `default:"500000" help:"Keys seen in the row memory."`
	Items          int   `default:"20000" help:"Orders to cancel, events to read or deliver, and products to import."`
	Overload       []int `default:"10,60" help:"Multiples of --connections in the row overload."`
}

// Validate is called by kong.
func (o *options) Validate() error {
	counts := slices.Concat(o.Overload, slices.Collect(maps.Values(o.Pool)),
		[]int{o.Rounds, o.Connections, o.StoredOrders, o.AdminOrders, o.CustomerOrders, o.Keys, o.Items})
	if slices.Min(counts) < 1 || o.Seconds < 0.01 || o.Seconds > 600 {
		return errors.New("counts and sizes must be 1 or more, and --seconds from 0.01 to 600")
	}
	for name := range o.Pool {
		if !isPoolName(name) {
			return fmt.Errorf("--pool names %q; write a baseline, or a row, a slash and a baseline", name)
		}
	}
	return nil
}

func (o *options) runTime() time.Duration {
	return time.Duration(o.Seconds * float64(time.Second))
}

// chose reports whether --rows names the row or its group.
func (o *options) chose(group, row string) bool {
	return slices.Contains(o.Rows, group) || slices.Contains(o.Rows, row)
}

func newParser(o *options) *kong.Kong {
	rows := []string{"headline"}
	for _, row := range headlineRows {
		rows = append(rows, row.name)
	}
	rows = append(rows, "wide")
	for _, row := range wideRows {
		rows = append(rows, row.name)
	}
	return kong.Must(o,
		kong.Description("Measure OrderOnce against three baselines. Markdown goes to standard output, and progress to standard error. Relative paths start in bench/."),
		kong.Vars{"rows": strings.Join(rows, ", "), "contestants": strings.Join(contestants, ",")})
}

func main() {
	var o options
	parser := newParser(&o)
	_, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)

	// One thread generates the load; a second would only spin on a core that the servers need.
	runtime.GOMAXPROCS(1)
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not skip the clean-up
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, o, os.Stdout, os.Stderr)
	stop()
	parser.FatalIfErrorf(err)
}

// run goes on after a row that fails, and returns every failure at the end.
func run(ctx context.Context, o options, out, progress io.Writer) error {
	s := &session{options: o, ctx: ctx, out: out, progress: progress}
	defer s.close()
	if err := s.open(); err != nil {
		return err
	}
	if err := s.printSetting(); err != nil {
		return err
	}
	return errors.Join(s.runHeadline(), s.runWide())
}
