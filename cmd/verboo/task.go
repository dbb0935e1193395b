package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/queue"
)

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

// withQueue hands act the command's queue, and its argument.
func (t *tasks) withQueue(act taskAction) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		ctx := c.Context()
		return t.useQueue(ctx, 0, func(q *queue.Queue) error { return act(ctx, q, strings.Join(args, "")) })
	}
}

// useQueue waits up to grace for a server that is not running yet.
func (t *tasks) useQueue(ctx context.Context, grace time.Duration, use func(*queue.Queue) error) error {
	name, err := t.queueName(ctx)
	if err != nil {
		return err
	}
	store, err := t.dial(ctx, t.hub)
	for began := time.Now(); errors.Is(err, queue.ErrNoServer) && time.Since(began) < grace && ctx.Err() == nil; {
		time.Sleep(grace / 100)
		store, err = t.dial(ctx, t.hub)
	}
	if err != nil {
		return err
	}
	defer store.Close()
	err = use(store.Queue(name))
	if _, isExit := errors.AsType[exit](err); err != nil && !isExit && store.Conn.IsClosed() {
		return errServerStopped
	}
	return err
}

func (t *tasks) queueName(ctx context.Context) (string, error) {
	switch _, onHub := t.hub["hub"]; {
	case !onHub && t.repo != "":
		return "", usage("--repo needs --hub")
	case !onHub:
		return queue.Local, nil
	case t.repo != "":
		return queue.NameOf(t.remoteOf(t.repo)), nil
	}
	remote, err := t.clone().Remote(ctx)
	if err != nil {
		return "", usage("%v; --repo names another", err)
	}
	return queue.NameOf(remote), nil
}

func (t *tasks) clone() queue.Clone { return queue.Clone(t.project.Cwd) }

func (t *tasks) wait(ctx context.Context, q *queue.Queue, id string) error {
	e, err := q.Wait(ctx, id)
	if err != nil {
		return err
	}
	r := e.Result
	if t.asJSON {
		err = console.PrintJSON(e)
	} else if r.Error == "" || r.ExitCode == exitcode.Unapproved {
		console.Print(r.Answer)
	}
	if r.Error != "" {
		console.Say(r.Error)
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
		console.Say("task " + id + " changed nothing")
	} else if err == nil {
		console.Print(branch)
	}
	return err
}
