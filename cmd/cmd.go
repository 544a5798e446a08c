// Package cmd is the command line: a file a command, with its flags, wiring, start and stop.
package cmd

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
)

type commandLine struct {
	Serve    serveCommand    `cmd:"" default:"withargs" help:"Run the service. This is the default."`
	Migrate  migrateCommand  `cmd:"" help:"Create or upgrade the database's tables."`
	Products productsCommand `cmd:"" help:"Manage the catalogue."`
	Audit    auditCommand    `cmd:"" help:"Check the stored data against every invariant, and exit with 1 if one is broken."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
}

// console is where a command writes: results to out, and logs and progress to err.
type console struct{ out, err io.Writer }

// Run carries out the command that the arguments name, and returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(&commandLine{},
		kong.Name("orderonce"),
		kong.Description("OrderOnce makes sure that one purchase becomes one order."),
		kong.DefaultEnvars("ORDERONCE"),
		kong.Writers(stdout, stderr),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console{stdout, stderr}),
	)
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "orderonce: %v\nSee orderonce --help.\n", err)
		return 2
	}
	if err := command.Run(); err != nil {
		fmt.Fprintf(stderr, "orderonce: %v\n", err)
		return 1
	}
	return 0
}
