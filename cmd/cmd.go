// Package cmd is the command line: a file a command, with its flags, wiring, start and stop.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

type commandLine struct {
	Serve    serveCommand    `cmd:"" help:"Run the service. This is the default."`
	Migrate  migrateCommand  `cmd:"" help:"Create or upgrade the database's tables."`
	Products productsCommand `cmd:"" help:"Manage the catalogue."`
	Audit    auditCommand    `cmd:"" help:"Check the stored data against every invariant, and exit with 1 if one is broken."`
	Backup   backupCommand   `cmd:"" help:"Write a SQLite database to a new file, while it serves."`
	Copy     copyCommand     `cmd:"" help:"Move a stopped SQLite database into an empty MySQL one, with every key still spent."`
	Version  versionCommand  `cmd:"" help:"Print the version."`

	VersionFlag kong.VersionFlag `name:"version" env:"-" help:"Print the version."`
}

// console is where a command writes: results to out, and logs and progress to err.
type console struct{ out, err io.Writer }

const description = `OrderOnce makes sure that one purchase becomes one order.

Try it, with sample products and an order page:

	orderonce --demo

Run it for a shop:

	export ORDERONCE_DATABASE=mysql://user:password@host:3306/name
	export ORDERONCE_API_KEY_FILE=/run/secrets/api-key
	orderonce products import catalogue.csv
	orderonce serve --listen :8080

Each flag is also an environment variable. A secret can come from a file instead: add _FILE to its variable's name. The service's flags are under "orderonce serve --help", and a running service describes its API at /docs.`

// The exit statuses, besides 0.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Run carries out the command that the arguments name, and returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(&commandLine{},
		kong.Name("orderonce"),
		kong.Description(description),
		kong.Vars{"version": version()},
		kong.DefaultEnvars(envPrefix),
		kong.Resolvers(kong.ResolverFunc(secretFromFile)),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.ValueFormatter(describeFlag),
		kong.Writers(stdout, stderr),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console{stdout, stderr}),
	)
	command, err := parser.Parse(withCommand(args))
	if stray := strayVariables(parser.Model); stray != nil {
		fmt.Fprintf(stderr, "orderonce: warning: no flag reads %s\n", strings.Join(stray, ", "))
	}
	if err != nil {
		fmt.Fprintf(stderr, "orderonce: %s\nSee %q.\n", hideCredentials(err), helpFor(err))
		return exitUsage
	}
	if err := command.Run(); err != nil {
		fmt.Fprintf(stderr, "orderonce: %s\n", hideCredentials(err))
		return exitFailure
	}
	return 0
}

// withCommand makes serve the default. The parser's own way would take a misspelt command for
// an argument of serve, and so could not suggest the right one.
func withCommand(args []string) []string {
	switch {
	case len(args) == 0, strings.HasPrefix(args[0], "-") && args[0] != "-h" && args[0] != "--help":
		return slices.Concat([]string{"serve"}, args)
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	}
	return args
}

// decodeDuration differs from the parser's own in saying how to write one: 7d is a common try.
func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("must be a duration in hours or smaller units, such as 30s, 5m or 168h, not %q", text)
	}
	target.SetInt(int64(duration))
	return nil
}

// helpFor names the help of the command that the parser had reached.
func helpFor(err error) string {
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context.Selected() != nil {
		return failure.Context.Selected().FullPath() + " --help"
	}
	return "orderonce --help"
}

var credentials = regexp.MustCompile(`(://[^\s:/@]*):\S+@`)

// hideCredentials is for a URL that was given in the wrong place, which an error then repeats.
func hideCredentials(err error) string {
	return credentials.ReplaceAllString(err.Error(), "$1:password@")
}
