package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type runOptions struct {
	bootOptions
	headless, latest bool
	verbose          bool
	resume, id       string
	format, frontEnd string
	maxTurns         int
	timeout          time.Duration
}

func (a *app) runCommand() *cobra.Command {
	o := &runOptions{}
	c := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Work on a task, in the terminal or headless",
		Long: `Work on a task, in the terminal or, with -p, headless.

A headless run adds piped input to the prompt, prints the answer and exits:
0 success, 1 failed, 2 bad usage or settings, 3 lacked an approval, 130 cancelled.`,
		Example: `  verboo run
  verboo run -p "fix the failing test" --permission-mode acceptEdits --allowedTools 'Bash(go test *)'
  git diff | verboo run -p "review this"`,
		Args:              onePrompt,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(c *cobra.Command, args []string) error { return a.run(c, o, strings.Join(args, "")) },
	}
	f := c.Flags()
	f.SortFlags = false
	f.BoolVarP(&o.headless, "print", "p", false, "run headless: print the answer and exit")
	f.StringVar(&o.format, "output-format", headless.Formats[0], "with -p: "+strings.Join(headless.Formats, ", "))
	f.BoolVarP(&o.latest, "continue", "c", false, "go on with this folder's latest session")
	f.StringVarP(&o.resume, "resume", "r", "", "go on with the session that has this `id`, or starts with it")
	f.StringVar(&o.id, "session-id", "", "give the new session this `uuid`")
	f.StringVar(&o.frontEnd, "front-end", "", "`program` to use in place of verboo-tui")
	f.BoolVar(&o.verbose, "verbose", false, "with -p: show progress even if standard error is no terminal")
	limitFlags(c, &o.maxTurns, &o.timeout)
	a.bootFlags(c, &o.bootOptions)
	addMetrics(c, &o.bootOptions)
	_ = c.RegisterFlagCompletionFunc("output-format", cobra.FixedCompletions(headless.Formats, cobra.ShellCompDirectiveNoFileComp))
	_ = c.RegisterFlagCompletionFunc("resume", a.completeSessions)
	return c
}

func (a *app) run(c *cobra.Command, o *runOptions, prompt string) error {
	switch {
	case !slices.Contains(headless.Formats, o.format):
		return usage("--output-format must be one of %s, not %q", strings.Join(headless.Formats, ", "), o.format)
	case !o.headless && c.Flags().Changed("output-format"):
		return usage("--output-format needs -p")
	case o.maxTurns < 0:
		return usage("--max-turns cannot be negative")
	case c.Flags().Changed("resume") && (o.resume == "" || o.latest):
		return usage("--resume needs a session's id, and cannot be used with --continue")
	case o.id != "" && (o.latest || o.resume != ""):
		return usage("--session-id names a new session, and cannot be used with --continue or --resume")
	}
	prompt, err := a.promptFromFlag(o.flags, prompt)
	if err != nil {
		return err
	}
	open := events.OpenRequest{
		SessionID: cmp.Or(o.resume, o.id), Resume: o.latest || o.resume != "", Model: o.model, Interactive: !o.headless,
		MaxTurns: o.maxTurns, TimeoutMs: o.timeout.Milliseconds(), Options: o.flags,
	}
	// A resumed session stays in plan mode unless a flag says otherwise.
	if flagged, err := a.policy(events.Policy{}, o.bootOptions); err == nil { // boot reports a bad flag
		open.PermissionMode = flagged.Mode
	}
	if !o.headless {
		return a.runInteractive(c.Context(), o, open, prompt)
	}
	printer := headless.NewPrinter(o.format, o.verbose)
	return exit(printer.Finish(c.Context(), a.runHeadless(c.Context(), o, printer, open, prompt)))
}

// promptFromFlag puts the command that a plugin's flag stands for before the prompt.
func (a *app) promptFromFlag(given map[string]string, prompt string) (string, error) {
	for _, p := range a.plugins {
		for _, flag := range p.manifest.Flags {
			value, ok := given[flag.Name]
			if !ok || flag.Command == "" {
				continue
			}
			if strings.TrimSpace(value) == "" || strings.Contains(value, "\n") {
				return "", usage("--%s needs a value of one line", flag.Name)
			}
			return strings.TrimSpace("/" + flag.Command + " " + value + "\n" + prompt), nil
		}
	}
	return prompt, nil
}

func (a *app) runHeadless(ctx context.Context, o *runOptions, printer *headless.Printer, open events.OpenRequest, prompt string) error {
	prompt, err := headless.WithStdin(ctx, prompt)
	if err != nil {
		return err
	}
	// A session may go on without a prompt.
	if strings.TrimSpace(prompt) == "" && !open.Resume {
		return usage("-p needs a prompt, as an argument or on standard input")
	}
	k, err := a.boot(o.bootOptions)
	if err != nil {
		return err
	}
	conn, err := k.FrontEnd("_headless")
	if err == nil {
		err = printer.Run(ctx, sdk.NewClient(conn), open, prompt)
	}
	err = cmp.Or(err, k.Close())
	printer.Notices(k.Notices())
	return err
}
