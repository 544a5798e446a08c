package cmd

import (
	"context"
	"fmt"
)

type migrateCommand struct {
	databaseFlag
}

func (c *migrateCommand) Run(ctx context.Context, console console) error {
	db, err := c.open(ctx, true)
	if err != nil {
		return err
	}
	fmt.Fprintln(console.out, "The schema is up to date.")
	return db.Close()
}
