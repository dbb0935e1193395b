package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

const (
	followPause = 50 * time.Millisecond
	// restFactor lengthens the pause in a project with many sessions, so that
	// looking at their files takes a fixed share of one core.
	restFactor = 30
)

type eventsOptions struct {
	json   bool
	listen string // an address, or empty
	since  time.Time
	past   bool // --since was given
	hub    map[string]string
	names  []string
}

func (a *app) eventsCommand() *cobra.Command {
	o := &eventsOptions{since: time.Now()}
	c := &cobra.Command{
		Use:   "events [NAME...]",
		Short: "Follow the events of every run in this project",
		Long:  "Follow the events of every run in this project, or only those with these names, until stopped.",
		Example: `  verboo events
  verboo events --json TaskCompleted ChainSettled
  verboo events --since 8h
  verboo events --listen 127.0.0.1:4222`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(c *cobra.Command, args []string) error {
			if err := cmp.Or(a.projectErr, o.takeArguments(args)); err != nil {
				return err
			}
			return a.followEvents(c.Context(), o)
		},
	}
	c.Flags().BoolVar(&o.json, "json", false, "print each event as a line of JSON")
	c.Flags().StringVar(&o.listen, "listen", "", "also serve the events to NATS clients, at `host:port`")
	c.Flag("listen").NoOptDefVal = anyLoopbackPort
	o.streamFlags(c)
	return c
}

func (o *eventsOptions) takeArguments(args []string) error {
	for _, arg := range args {
		switch {
		case o.listen == anyLoopbackPort && strings.Contains(arg, ":"): // an optional value is parsed as an argument
			o.listen = arg
		case !events.IsName(arg):
			return usage("%q is not the name of an event; give names such as TaskCompleted, with spaces between", arg)
		default:
			o.names = append(o.names, arg)
		}
	}
	return nil
}

func (o *eventsOptions) wants(name events.Name) bool {
	if len(o.names) == 0 {
		return name != events.Acknowledged
	}
	return slices.ContainsFunc(o.names, func(wanted string) bool { return strings.EqualFold(wanted, string(name)) })
}

func (a *app) followEvents(ctx context.Context, o *eventsOptions) error {
	publish := func(*events.Event) error { return nil }
	if o.listen != "" {
		r, err := startRelay(o.listen)
		if err != nil {
			return err
		}
		defer r.close()
		publish = r.publish
		fmt.Fprintf(os.Stderr, "NATS_URL=%s\nNATS_TOKEN=%s\n", r.readers.URL, r.readers.Token)
	}
	return a.followSource(ctx, o, func(e *events.Event) error {
		if !o.wants(e.Name) {
			return nil
		}
		if err := publish(e); err != nil {
			console.Say(fmt.Sprintf("a %s event was not served: %v", e.Name, err))
		}
		if o.json {
			return console.PrintJSON(e)
		}
		console.Print(eventLine(e))
		return nil
	})
}

// follow visits events until ctx ends, and then those that were stored by that time.
func follow(ctx context.Context, follower *journal.Follower, visit func(*events.Event) error) error {
	for complaint := ""; ; {
		last, began := ctx.Err() != nil, time.Now()
		batch, err := follower.Next()
		pause := followPause
		if len(batch) == 0 {
			pause = max(pause, restFactor*time.Since(began))
		}
		if err != nil && err.Error() != complaint {
			complaint = err.Error()
			console.Say(complaint)
		}
		for _, e := range batch {
			if err := visit(e); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(pause, 5*time.Second)):
		}
	}
}

func eventLine(e *events.Event) string {
	what := cmp.Or(e.Text, e.Error, string(e.ToolInput), e.Prompt, e.TaskSubject, e.Model)
	outcome := string(e.Outcome)
	if e.Text != "" { // it says so itself, or else the outcome is that of its cause
		outcome = ""
	}
	details := strings.Fields(strings.Join([]string{e.ToolName, outcome, clip.Head(what, 200)}, " "))
	return strings.TrimSpace(fmt.Sprintf("%s  %-8.8s  %-12s  %-18s  %s",
		e.Time.Local().Format(time.TimeOnly), e.SessionID, e.AgentID, e.Name, strings.Join(details, " ")))
}
