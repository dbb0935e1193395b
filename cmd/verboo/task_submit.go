package main

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// serverGrace is how long a submission waits for a server, which a script may
// have started in the line before.
const serverGrace = 5 * time.Second

type submitOptions struct {
	queue.Task
	id, revision string
	timeout      time.Duration
}

func (t *tasks) submitCommand() *cobra.Command {
	o := &submitOptions{}
	c := &cobra.Command{
		Use: "submit [PROMPT]", Short: "Queue a task, and print its id once it is on disk",
		Long: "Queue a task, and print its id once it is on disk. Piped input is added to the prompt.",
		Args: onePrompt, ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := c.Flags()
	f.SortFlags = false
	f.StringVar(&o.id, "id", "", "the task's `id`; submitting it again changes nothing")
	f.StringVar(&o.Verify, "verify", "", "shell `command` that must pass when the agent says that it is done")
	f.StringVar(&o.Agent, "agent", "", "run as the agent of this `name` (see verboo agents)")
	f.BoolVar(&o.Worktree, "worktree", false, "work in a git worktree, on a branch of its own")
	f.StringSliceVar(&o.After, "after", nil, "hold the task until the one with this `id` has succeeded")
	f.StringVar(&o.Model, "model", "", "`provider/model`, in place of the server's")
	f.StringVar((*string)(&o.PermissionMode), "permission-mode", "", "a stricter mode than the server's")
	f.StringArrayVar(&o.Deny, "disallowedTools", nil, "`rules` that are refused, beside the server's")
	limitFlags(c, &o.MaxTurns, &o.timeout)
	f.Float64Var(&o.USD, "max-budget-usd", 0, "a lower budget than the server's, in `dollars`")
	f.Float64Var(&o.Tokens, "max-budget-tokens", 0, "a lower budget than the server's, in `tokens`")
	f.StringVar(&o.revision, "commit", "", "with --hub: the `revision` to start from (default: HEAD)")
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		// An unset variable in a script must not turn a check off, or a resubmission into a new task.
		for _, name := range []string{"id", "verify", "agent", "after", "commit"} {
			if f.Changed(name) && strings.Trim(f.Lookup(name).Value.String(), "[] ") == "" {
				return usage("--%s needs a value", name)
			}
		}
		for name, amount := range map[string]float64{"max-budget-usd": o.USD, "max-budget-tokens": o.Tokens} {
			if f.Changed(name) && (amount <= 0 || math.IsNaN(amount) || math.IsInf(amount, 0)) {
				return usage("--%s must be a plain number above 0", name)
			}
		}
		if o.Prompt, err = headless.WithStdin(c.Context(), strings.Join(args, "")); err != nil {
			return err
		}
		o.Deny, o.TimeoutMs = permission.SplitRules(strings.Join(o.Deny, ",")), o.timeout.Milliseconds()
		return t.useQueue(c.Context(), serverGrace, func(q *queue.Queue) error { return t.submit(c.Context(), q, o) })
	}
	return c
}

func (t *tasks) submit(ctx context.Context, q *queue.Queue, o *submitOptions) (err error) {
	id := cmp.Or(o.id, queue.NewID())
	origin := ""
	if q.Shared() {
		origin, _ = t.clone().Remote(ctx) // with --repo there need be none
	}
	switch {
	case !q.Shared() && o.revision != "":
		return usage("--commit needs --hub")
	case !q.Shared():
		err = q.Submit(ctx, id, o.Task)
	case queue.NameOf(origin) == q.Name && (t.repo == "" || t.clone().Commit(ctx, cmp.Or(o.revision, "HEAD")) != ""):
		if err = q.SubmitFrom(ctx, t.clone(), cmp.Or(o.revision, "HEAD"), id, o.Task); err == nil && o.revision == "" && t.clone().Dirty(ctx) {
			console.Say("the task starts from HEAD, without your uncommitted changes")
		}
	case o.revision == "":
		return usage("--repo needs --commit, with a full hash")
	default:
		o.Commit = o.revision
		err = q.Submit(ctx, id, o.Task)
	}
	if err != nil {
		return err
	}
	console.Print(id)
	if served, err := q.Served(); err == nil && !served && q.Shared() {
		console.Say("no running node lists this repository; the task waits for one")
	}
	return nil
}
