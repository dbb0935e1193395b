package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/internal/queue"
)

func (a *app) attachCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "attach [ID]", Short: "Watch, steer or approve a running task of \"verboo serve\"",
		Long: "Open the terminal interface on a running task of this project's server. Leaving does not stop the task.",
		Args: func(c *cobra.Command, args []string) error { return exactly(min(len(args), 1))(c, args) }, ValidArgsFunction: cobra.NoFileCompletions,
	}
	named := c.Flags().String("front-end", "", "`program` to use in place of verboo-tui")
	c.RunE = func(c *cobra.Command, args []string) error {
		ctx := c.Context()
		store, err := a.dial(ctx, nil)
		if err != nil {
			return err
		}
		defer store.Close()
		e, err := runningTask(ctx, store.Queue(queue.Local), strings.Join(args, ""))
		if err != nil {
			return err
		}
		program, err := a.frontEnd(*named)
		if err != nil {
			return err
		}
		setup, err := queue.Ask(ctx, store, e.Node, queue.Attach, e.Session)
		if err != nil {
			return err
		}
		return runFrontEnd(ctx, program, setup)
	}
	return c
}

// runningTask returns the task with an id, or else the only one that runs.
func runningTask(ctx context.Context, q *queue.Queue, id string) (*queue.Entry, error) {
	if id != "" {
		e, err := q.Get(ctx, id)
		switch {
		case err != nil || e.Status == queue.Running:
			return e, err
		case e.Status.Final() && e.Session != "":
			return nil, fmt.Errorf("task %s has ended; to go on from there: verboo run --resume %s", id, e.Session)
		}
		return nil, fmt.Errorf("task %s is %s, not running", id, e.Status)
	}
	all, err := q.List(ctx)
	all = slices.DeleteFunc(all, func(e *queue.Entry) bool { return e.Status != queue.Running })
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, errors.New("no task is running")
	case len(all) > 1:
		return nil, usage(`%d tasks are running; give the id of one, such as %s, from "verboo task list"`, len(all), all[0].ID)
	}
	return all[0], nil
}
