package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
)

func (o *eventsOptions) streamFlags(c *cobra.Command) {
	o.hub = hubFlags(c)
	c.Flags().Func("since", "begin with the lifecycle events of the last `duration`, such as 8h or 2d", func(text string) error {
		unit := time.Duration(1)
		if days, ok := strings.CutSuffix(text, "d"); ok {
			if _, err := strconv.ParseFloat(days, 64); err == nil {
				text, unit = days+"h", 24
			}
		}
		age, err := time.ParseDuration(text)
		if err != nil || age < 0 {
			return errors.New("give a length of time such as 30m, 8h or 2d")
		}
		o.since, o.past = time.Now().Add(-age*unit), true
		return nil
	})
}

// followSource follows the stream of a hub, or with --since that of the project's
// server. Otherwise it follows the journals.
func (a *app) followSource(ctx context.Context, o *eventsOptions, visit func(*events.Event) error) error {
	var store *queue.Store
	err := queue.ErrNoServer
	if o.past || len(o.hub) > 0 {
		store, err = a.dial(ctx, o.hub)
	}
	if errors.Is(err, queue.ErrNoServer) {
		console.Say("following the runs in " + a.project.Root)
		return follow(ctx, a.store().Follow(o.since), visit)
	} else if err != nil {
		return err
	}
	defer store.Close()
	console.Say("following the lifecycle events of " + store.Conn.ConnectedUrl())
	switch err = store.Follow(ctx, o.since, visit); {
	case ctx.Err() != nil:
		return nil
	case store.Conn.IsClosed():
		return errServerStopped
	}
	return err
}
