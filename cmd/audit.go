package cmd

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/service"
)

type auditCommand struct {
	databaseFlag
}

func (c *auditCommand) Run(ctx context.Context, console console) error {
	db, err := c.open(ctx, false)
	if err != nil {
		return err
	}
	defer db.Close()
	checked, breaches, err := service.New(db, service.Config{}).Audit(ctx)
	if err != nil {
		return err
	}
	for _, breach := range breaches {
		fmt.Fprintf(console.out, "Broken: %s. See %q.\n", breach.Invariant, breach.Examples)
	}
	if len(breaches) > 0 {
		return fmt.Errorf("%d of %d invariants are broken", len(breaches), checked)
	}
	fmt.Fprintf(console.out, "All %d invariants hold.\n", checked)
	return nil
}
