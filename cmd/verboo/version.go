package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/features"
)

// release is set by the linker in an archive's build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version, and the features that are built in", Args: exactly(0),
		Run: func(*cobra.Command, []string) {
			fmt.Printf("verboo %s %s/%s\n", version(), runtime.GOOS, runtime.GOARCH)
			in, out := features.Names()
			fmt.Println("features:", cmp.Or(strings.Join(in, " "), "none"))
			if len(out) > 0 {
				fmt.Println("left out:", strings.Join(out, " "))
			}
		},
	}
}
