// Command orderonce issues order numbers and makes sure that one purchase becomes one order.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/orderonce/orderonce/cmd"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cmd.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
