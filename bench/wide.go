package main

import (
	"errors"
	"fmt"
	"slices"
)

// wideRow measures OrderOnce alone, away from its main path.
type wideRow struct {
	name, title string
	run         func(*session, *sheet) error
}

var wideRows = []wideRow{
	{"ceiling", "A request that does nothing", ceilingRow},
	{"jwt", "Customers with a JWT", jwtRow},
	{"guests", "Guests", guestsRow},
	{"checkout", "A token, then an order", checkoutRow},
	{"redis-window", "The window in Redis", redisWindowRow},
	{"big-order", "Orders of 2,000 lines among small ones", bigOrderRow},
	{"lifecycle", "Look-ups, void, confirm and cancel", lifecycleRow},
	{"lists", "Lists", listsRow},
	{"feed", "The event feed", feedRow},
	{"webhooks", "Webhook delivery", webhooksRow},
	{"import", "Importing products", importRow},
	{"big-customer", "One customer with many orders", bigCustomerRow},
	{"upkeep", "With the clean-up keeping pace", upkeepRow},
	{"aged", "A full database", agedRow},
	{"admin", "Admin pages", adminRow},
	{"export", "Exports", exportRow},
	{"memory", "Memory", memoryRow},
	{"overload", "Overload", overloadRow},
}

// sheet collects a wide row's results.
type sheet struct {
	row   string
	table table
}

func (sh *sheet) add(label string, result sample, note string, args ...any) {
	sh.table = append(sh.table, slices.Concat([]string{label}, result.cells(), []string{fmt.Sprintf(note, args...)}))
}

func (s *session) runWide() error {
	var failures []error
	for _, row := range wideRows {
		if !s.chose("wide", row.name) || s.ctx.Err() != nil {
			continue
		}
		s.logf("%s", row.name)
		sh := &sheet{row.name, table{slices.Concat([]string{"Work"}, sampleColumns, []string{"Note"})}}
		if err := row.run(s, sh); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
		}
		s.printTable(row.title, sh.table)
	}
	return errors.Join(failures...)
}

// againstPlain alternates a variant with small orders from a back end, on the defaults.
func (s *session) againstPlain(sh *sheet, variant entry) error {
	plain := entry{label: "Small orders from a back end", workload: smallOrders}
	results, err := s.alternate(sh.row, []entry{plain, variant})
	if err != nil {
		return err
	}
	sh.add(plain.label, results[0].typical(), "")
	sh.add(variant.label, results[1].typical(), "%s of that rate", spread(results[1].over(results[0], rateOf)))
	return nil
}
