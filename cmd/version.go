package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run(console console) error {
	fmt.Fprintln(console.out, version())
	return nil
}

// version is what Go stamped into the binary: the commit's tag, or else its time and hash.
func version() string {
	info, _ := debug.ReadBuildInfo() // every build from a module has it
	return fmt.Sprintf("orderonce %s %s %s/%s", info.Main.Version, info.GoVersion, runtime.GOOS, runtime.GOARCH)
}
