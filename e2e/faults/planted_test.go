//go:build linux

package faults

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// plantedBugs shows that the rig can fail: each bug must be caught, and called by its right name.
var plantedBugs = []struct {
	name  string
	edits []Edit
	sql   []string
	want  Violation
}{
	{
		name:  "a failed COMMIT counts as a success",
		edits: []Edit{{"internal/database", "Commit", `_ = t.finish("COMMIT"); return nil`}},
		want:  LostOrder,
	},
	{
		name:  "a void is not written down",
		edits: []Edit{{"service", "Void", `return &models.Token{Token: key, State: models.StateVoided}, nil`}},
		want:  OrderAfterVoid,
	},
	{
		name:  "spent keys are forgotten",
		edits: []Edit{{"idempotency", "find", "return nil, nil"}, {"service", "isSpent", "return false"}, {"service", "marksOf", "return nil"}},
		sql: []string{
			"ALTER TABLE orders DROP KEY orders_order_no, ADD KEY orders_order_no (order_no)",
			"ALTER TABLE order_items DROP PRIMARY KEY, ADD KEY (order_no)",
			"ALTER TABLE api_idempotency DROP KEY api_idempotency_key",
		},
		want: DuplicateOrder,
	},
	{name: "orders leave no mark", edits: []Edit{{"service", "marksOf", "return nil"}}, want: WindowLeak},
	{name: "a cancellation keeps its stock", edits: []Edit{{"service", "returnStock", "return nil"}}, want: WrongStock},
	{name: "no event is written", edits: []Edit{{"service", "recordEvents", "return nil"}}, want: PartialOrder},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	var edits []Edit
	for _, bug := range plantedBugs {
		for _, edit := range bug.edits {
			edit.Code = fmt.Sprintf("if planted(%q) { %s }", bug.name, edit.Code)
			edits = append(edits, edit)
		}
	}
	binary := BuildVariant(t, edits...)

	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			database := testrig.MariaDB.NewDatabase(t)
			run := NewRun(t, database, []string{database})
			run.Replace(0, binary, "PLANTED_BUG="+bug.name)
			for _, statement := range bug.sql {
				_, err := testrig.OpenSQL(t, database).Exec(statement)
				require.NoError(t, err)
			}
			// One quick fault, often enough to meet every story and the commit of an order.
			run.Faults = slices.DeleteFunc(run.Faults, func(fault Fault) bool { return fault.Name != "cut a connection before COMMIT" })
			run.Faults[0].Copies, run.Calm = 40, 0

			assert.Contains(t, slices.Collect(maps.Keys(run.Do(t).Violations)), bug.want)
		})
	}
}
