package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/term"

	"github.com/verboo-kernel/verboo/cmd/internal/frontend"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/welcome"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/kernel/bus"
)

const terminalProgram = "verboo-tui"

func (a *app) runInteractive(ctx context.Context, o *runOptions, open events.OpenRequest, prompt string) error {
	program, err := a.frontEnd(o.frontEnd)
	if err != nil {
		return err
	}
	if o.frontEnd == "" && a.projectErr == nil {
		w := welcome.Welcome{Project: a.project, Manifests: a.manifests(), Program: program, Getenv: getenv, TrustOnce: o.trust, Model: o.model}
		err = w.Run(ctx)
		if errors.Is(err, welcome.ErrLeft) {
			return exit(exitcode.Cancelled)
		} else if err != nil {
			return err
		}
		a.searchDropIns() // the project may be trusted now
	}
	k, err := a.boot(o.bootOptions)
	if err != nil {
		return err
	}
	setup := events.FrontEndSetup{
		Bus: k.Grant("_screen", bus.FrontEnd), Project: a.project, Open: open, Prompt: prompt, Version: version(),
	}
	if o.frontEnd == "" {
		err = keepTerminal(ctx, k, program, setup)
	} else {
		err = runFrontEnd(ctx, program, setup)
	}
	return cmp.Or(k.Close(), err)
}

// frontEnd finds the program that the user named, or else verboo's own.
func (a *app) frontEnd(named string) (string, error) {
	if named != "" {
		return exec.LookPath(named)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return "", usage("this is not a terminal: add -p to run headless")
	}
	return a.findTerminal()
}

func (a *app) findTerminal() (string, error) {
	for _, name := range []string{filepath.Join(filepath.Dir(a.self), terminalProgram), terminalProgram} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", usage("%s is neither beside verboo nor on PATH: \"make install\" installs both; -p needs only verboo", terminalProgram)
}

// runFrontEnd passes on the status with which the program exits.
func runFrontEnd(ctx context.Context, program string, setup events.FrontEndSetup) error {
	cmd, err := frontend.Start(ctx, []string{program}, setup)
	if err != nil {
		return err
	}
	err = cmd.Wait()
	if ended, ok := errors.AsType[*exec.ExitError](err); ok && ended.Exited() && ctx.Err() == nil {
		return exit(ended.ExitCode())
	}
	return err
}
