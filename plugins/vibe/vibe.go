// Package vibe offers director mode, in which the agent only reads, and leads
// workers that write.
package vibe

import (
	"context"
	_ "embed" // the prompt
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	modeName = workers.Director
	// directing holds for the main agent and for its stand-ins.
	directing = `depth == 0 && "vibe" in modes`
	// tierOption holds a worker's tier.
	tierOption = "vibe_tier"

	// runEnded is the event that says how many workers a run's end stopped.
	runEnded events.Name = "VibeEnded"
)

//go:embed prompt.md
var prompt string

// A director is what the plugin knows of one during a task.
type director struct {
	mu     sync.Mutex
	woken  bool
	killed []string // tasks that it stopped itself
}

type plugin struct{ directors peragent.Store[director] }

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "vibe",
		Description: "Directs parallel workers, and checks their work",
		Offers: sdk.Offers{
			Tools: p.tools(),
			Commands: []sdk.Command{{
				Command: events.Command{Name: "vibe", Description: "Direct parallel workers, and check their work", Hint: "[TASK | off]", Slash: true},
				Run:     p.command,
			}},
			Guards: []sdk.Guard{
				{Guard: events.Guard{Events: []events.Name{events.TaskStarted}, Filter: `options.vibe_once != ""`}, Judge: startRun},
				{Guard: events.Guard{Events: []events.Name{events.Stop}, Filter: directing + ` && workers > 0`}, Judge: p.wakeOnce},
				{Guard: events.Guard{Events: []events.Name{events.TaskCompleted}, Filter: directing}, Judge: p.endRun},
				{Guard: events.Guard{Events: []events.Name{events.TaskCompleted}, Filter: `options.vibe_tier != ""`}, Judge: addChanges},
			},
			Subscriptions: []sdk.Subscription{p.directors.Release()},
		},
	}
}

func (p *plugin) command(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	text, on := strings.TrimSpace(call.Text), slices.Contains(call.Modes, modeName)
	switch {
	case text == "off" && !on:
		return events.CommandResult{Output: "Director mode is not on."}, nil
	case text == "off":
		// That ends the run, if there is one, and so its workers.
		if err := host.Stop(ctx, events.StopRequest{Ref: call.Ref, Reason: "director mode was switched off"}); err != nil {
			return events.CommandResult{}, err
		}
		return events.CommandResult{Output: "Director mode is off."}, workers.StopLeading(ctx, host, call.Ref, modeName)
	case text == "" || text == "on":
		return events.CommandResult{Output: "Director mode is on until /vibe off."}, direct(ctx, host, call.Scope)
	case on:
		return events.CommandResult{Task: &events.Task{Prompt: text}}, nil
	}
	return events.CommandResult{Task: &events.Task{Prompt: text, Options: map[string]string{workers.DirectOnce: "true"}}}, workers.MayLead(call.Scope, modeName)
}

func startRun(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	return events.Verdict{}, direct(ctx, host, e.Scope)
}

func direct(ctx context.Context, host *sdk.Host, agent events.Scope) error {
	return workers.Lead(ctx, host, agent, modeName, prompt, "vibe_spawn", "vibe_list", "vibe_send", "vibe_wait", "vibe_kill")
}

// wakeOnce answers a director that ends its reply while workers run.
func (p *plugin) wakeOnce(_ context.Context, _ *sdk.Host, e *events.Event) (events.Verdict, error) {
	d := p.directors.Of(e.Ref)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.woken {
		return events.Verdict{End: &events.Ending{Outcome: events.Success}}, nil // which stops the workers
	}
	d.woken = true
	return events.Verdict{Decision: events.Deny, Reason: fmt.Sprintf("You still have %s running. Wait for each with vibe_wait, or stop it with vibe_kill. "+
		"If you end your reply again, all are stopped.", prose.Count(e.Workers, "worker"))}, nil
}

// endRun counts the workers that the kernel stopped because the director's task ended.
func (p *plugin) endRun(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	d := p.directors.Of(e.Ref)
	d.mu.Lock()
	defer d.mu.Unlock()
	own, err := workers.Of(ctx, host, e.Ref)
	stopped := 0
	for _, w := range own {
		cancelled := w.Result != nil && w.Result.Outcome == events.Cancelled
		if cancelled && w.RootTaskID == e.RootTaskID && !slices.Contains(d.killed, w.TaskID) {
			stopped++
		}
	}
	d.woken, d.killed = false, nil
	if stopped > 0 {
		err = errors.Join(err, announce(ctx, host, e.Scope, stopped))
	}
	return events.Verdict{}, errors.Join(err, leaveIfOnce(ctx, host, e.Ref))
}

// leaveIfOnce ends a mode that was entered for one run. It asks the journal, since
// after a crash another task finishes that run.
func leaveIfOnce(ctx context.Context, host *sdk.Host, director events.Ref) error {
	once := false
	for e, err := range host.Journal(ctx, events.JournalRequest{Ref: director, Names: []events.Name{events.ModeChanged}}) {
		if err != nil {
			return err
		}
		if e.Mode != nil && e.Mode.Name == modeName {
			once = e.Options[workers.DirectOnce] != ""
		}
	}
	if !once {
		return nil
	}
	return workers.StopLeading(ctx, host, director, modeName)
}

func announce(ctx context.Context, host *sdk.Host, director events.Scope, stopped int) error {
	count := prose.Count(stopped, "worker")
	if !director.Interactive { // a headless run prints no transcript
		host.Show(ctx, director.Ref, events.SlotNotice, count+" stopped unfinished; any changes stay")
	}
	return host.Record(ctx, events.Event{Name: runEnded, Scope: director, Workers: stopped, Text: "The director's run ended: " + count + " stopped."})
}
