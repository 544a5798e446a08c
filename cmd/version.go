package cmd

import (
	"fmt"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run(console console) error {
	info, _ := debug.ReadBuildInfo()
	fmt.Fprintln(console.out, "orderonce", info.Main.Version)
	return nil
}
