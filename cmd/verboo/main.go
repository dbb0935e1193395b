// Command verboo is a terminal coding agent that can be left running.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/kernel/host"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// The first arguments with which verboo executes itself.
const (
	pluginEntry = "__plugin"
	sweepEntry  = "__sweep"
)

// An exit ends verboo with a status, and prints nothing more.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == pluginEntry:
		servePlugin(args[1])
	case len(args) > 0 && args[0] == sweepEntry:
		host.Sweep(args[1:])
	default:
		os.Exit(execute(args))
	}
}

func servePlugin(name string) {
	for _, b := range builtins {
		if b.linked {
			continue
		}
		if p := b.new(); p.Name == name {
			sdk.Serve(p)
			return
		}
	}
}

func execute(args []string) int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends verboo at once

	a := newApp(ctx, args)
	defer a.dropIns.catalog.Close()
	root := a.command()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	if ctx.Err() != nil {
		return exitcode.Cancelled
	}
	console.Say(err.Error())
	return exitcode.Of(err)
}

func usage(format string, args ...any) error {
	return events.Errorf(events.CodeInvalid, format, args...)
}
