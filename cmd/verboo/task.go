package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
)

const logPause = 200 * time.Millisecond

var errServerStopped = errors.New(`the server has stopped; its tasks go on when "verboo serve" runs again`)

// tasks is what the subcommands of "verboo task" share.
type tasks struct {
	*app
	hub    map[string]string
	repo   string
	asJSON bool
}

type taskAction func(ctx context.Context, q *queue.Queue, id string) error

func (a *app) taskCommand() *cobra.Command {
	t := &tasks{app: a}
	c := &cobra.Command{
		Use: "task", Short: "Submit tasks to \"verboo serve\", and follow them", RunE: t.withQueue(t.list),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usage(`there is no command "task %s"; see "verboo task --help"`, args[0])
			}
			return nil
		},
		Example: `  id=$(verboo task submit "fix the flaky test" --verify 'go test ./...' --worktree)
  verboo task wait "$id"`,
	}
	t.hub = hubFlags(c)
	c.PersistentFlags().StringVar(&t.repo, "repo", "", "with --hub: the git remote's `url` (default: this repository's origin)")
	one := func(verb, short string, act taskAction) *cobra.Command {
		return &cobra.Command{Use: verb + " ID", Short: short, Args: exactly(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: t.withQueue(act)}
	}
	var follow bool
	list := &cobra.Command{Use: "list", Short: "List the tasks, oldest first", Args: exactly(0), RunE: c.RunE}
	show := one("show", "Describe a task", t.show)
	wait := one("wait", "Wait for a task, print its answer, and exit as \"run -p\" would", t.wait)
	logs := one("logs", "Print a task's conversation", func(ctx context.Context, q *queue.Queue, id string) error { return printLog(ctx, q, id, follow) })
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the task has ended")
	for _, c := range []*cobra.Command{c, list, show, wait} {
		c.Flags().BoolVar(&t.asJSON, "json", false, "print JSON")
	}
	c.AddCommand(t.submitCommand(), list, show, logs, wait,
		one("cancel", "Stop a task, or keep it from starting", cancelTask),
		one("fetch", "Make a branch of what a task on a hub changed", t.fetch))
	return c
}

// serverGrace is how long a submission waits for a server, which a script may
// have started in the line before.
const serverGrace = 5 * time.Second

// withQueue hands act the command's queue, and its argument.
func (t *tasks) withQueue(act taskAction) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) (err error) {
		ctx, name := c.Context(), queue.Local
		switch _, onHub := t.hub["hub"]; {
		case !onHub && t.repo != "":
			return usage("--repo needs --hub")
		case onHub && t.repo != "":
			name = queue.NameOf(t.remoteOf(t.repo))
		case onHub:
			remote, err := t.clone().Remote(ctx)
			if err != nil {
				return usage("%v; --repo names another", err)
			}
			name = queue.NameOf(remote)
		}
		store, err := t.dial(ctx, t.hub)
		for began := time.Now(); c.Name() == "submit" && errors.Is(err, queue.ErrNoServer) && time.Since(began) < serverGrace && ctx.Err() == nil; {
			time.Sleep(serverGrace / 100)
			store, err = t.dial(ctx, t.hub)
		}
		if err != nil {
			return err
		}
		defer store.Close()
		err = act(ctx, store.Queue(name), strings.Join(args, ""))
		if _, said := errors.AsType[exit](err); err != nil && !said && store.Conn.IsClosed() {
			return errServerStopped
		}
		return err
	}
}

func (t *tasks) clone() queue.Clone { return queue.Clone(t.project.Cwd) }

func (t *tasks) list(ctx context.Context, q *queue.Queue, _ string) error {
	all, err := q.List(ctx)
	switch {
	case err != nil:
		return err
	case t.asJSON:
		return headless.PrintJSON(os.Stdout, all)
	case len(all) == 0:
		headless.Say(os.Stderr, "there are no tasks")
		return nil
	}
	rows := []string{"ID\tSTATUS\tSUBMITTED\tCOST\tSUBJECT"}
	for _, e := range all {
		subject := strings.ReplaceAll(clip.Line(e.Task.Prompt, 70), "\t", " ")
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t$%.2f\t%s",
			e.ID, e.Status, e.Submitted.Local().Format("2006-01-02 15:04"), e.Result.Usage.CostUSD, subject))
	}
	headless.Print(os.Stdout, prose.Table(rows))
	return nil
}

func (t *tasks) show(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Get(ctx, id)
	if err != nil {
		return err
	}
	if t.asJSON {
		return headless.PrintJSON(os.Stdout, e)
	}
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-11s%s\n", name, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n           "))
		}
	}
	at := func(name string, moment time.Time) {
		if !moment.IsZero() {
			field(name, moment.Local().Format(time.DateTime))
		}
	}
	field("ID", e.ID)
	field("Status", string(e.Status))
	field("Prompt", e.Task.Prompt)
	field("Verify", e.Task.Verify)
	field("Agent", e.Task.Agent)
	field("After", strings.Join(e.Task.After, ", "))
	field("Commit", e.Task.Commit)
	at("Submitted", e.Submitted)
	at("Started", e.Started)
	at("Ended", e.Ended)
	if e.Status == queue.Postponed {
		at("Goes on", e.Result.RetryAt)
	}
	if e.Attempt > 0 {
		field("Attempt", fmt.Sprintf("%d, on %s", e.Attempt, e.Node))
		field("Session", e.Session)
	}
	if e.Result.Usage.CostUSD > 0 {
		field("Cost", fmt.Sprintf("$%.2f", e.Result.Usage.CostUSD))
	}
	field("Error", e.Result.Error)
	field("Answer", e.Result.Answer)
	if e.Result.Bundle != "" {
		field("Changes", `"verboo task fetch" makes them the branch verboo/`+e.ID)
	}
	headless.Print(os.Stdout, text.String())
	return nil
}

func (t *tasks) wait(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Wait(ctx, id)
	if err != nil {
		return err
	}
	r := e.Result
	if t.asJSON {
		err = headless.PrintJSON(os.Stdout, e)
	} else if r.Error == "" || r.ExitCode == headless.ExitUnapproved {
		headless.Print(os.Stdout, r.Answer)
	}
	if r.Error != "" {
		headless.Say(os.Stderr, r.Error)
	}
	return cmp.Or(err, error(exit(r.ExitCode)))
}

func cancelTask(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Cancel(ctx, id)
	if err == nil && e.Status != queue.Cancelled {
		return fmt.Errorf("task %s has already %s", id, e.Status)
	}
	return err
}

func (t *tasks) fetch(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Get(ctx, id)
	switch {
	case err != nil:
		return err
	case !q.Shared():
		return usage(`this server's tasks change the project itself, or a worktree that "verboo worktrees" lists; fetch is for --hub`)
	case !e.Status.Final():
		return fmt.Errorf(`task %s is still %s; "verboo task wait" waits for it`, id, e.Status)
	}
	branch, err := q.Branch(ctx, t.clone(), e)
	if err == nil && branch == "" {
		headless.Say(os.Stderr, "task "+id+" changed nothing")
	} else if err == nil {
		headless.Print(os.Stdout, branch)
	}
	return err
}

// printLog starts again if the task does, on another node.
func printLog(ctx context.Context, q *queue.Queue, id string, follow bool) error {
	for r := (queue.LogRequest{Queue: q.Name}); ; {
		e, err := q.Get(ctx, id)
		if err != nil {
			return err
		}
		if e.Session != r.Session {
			r.Session, r.Cursor = e.Session, 0
		}
		for more := r.Session != ""; more && err == nil; {
			var page queue.LogPage
			if page, err = queue.Ask(ctx, q.Store, e.Node, queue.ReadLog, r); err == nil {
				headless.Print(os.Stdout, page.Text)
				more, r.Cursor = page.Cursor > r.Cursor, max(r.Cursor, page.Cursor)
			}
		}
		if last := !follow || e.Status.Final(); last || err != nil && events.CodeOf(err) != events.CodeUnavailable {
			if r.Session == "" {
				headless.Say(os.Stderr, "task "+id+" has not run")
			}
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(logPause):
		}
	}
}
