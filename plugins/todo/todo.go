// Package todo offers TodoWrite, with which an agent keeps a list of its work.
// The journal is the list's only store.
package todo

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/peragent"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const schema = `{"type":"object","required":["todos"],"properties":{"todos":{"type":"array","items":{"type":"object","required":["content","status"],` +
	`"properties":{"content":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","completed"]}}}}}}`

const (
	inProgress = "in_progress"
	completed  = "completed"
)

type item struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

type list struct {
	Todos []item `json:"todos"`
}

type plugin struct {
	lists peragent.Store[atomic.Pointer[list]]
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "todo",
		Description: "Keeps an agent's to-do list",
		Offers: sdk.Offers{
			Tools: []sdk.Tool{{
				Name:        "TodoWrite",
				Description: "Replace your to-do list, which the user sees. Use it for work of three or more steps. Keep one item in_progress, and mark each completed as soon as it is.",
				Touches:     events.Touches{Effect: events.EffectNone},
				Run:         sdk.Typed(schema, p.write),
			}},
			Contexts: []sdk.Context{{Context: events.Context{Name: "to-do list", Recap: true}, Take: p.recap}},
			Subscriptions: []sdk.Subscription{
				{Subscription: events.Subscription{Events: []events.Name{events.SessionStart}}, Handle: p.showAgain},
				p.lists.Release(),
			},
		},
	}
}

func (p *plugin) write(ctx context.Context, call *sdk.Call, l list) (events.ToolResult, error) {
	for i, todo := range l.Todos {
		if strings.TrimSpace(todo.Content) == "" {
			return events.ToolResult{}, fmt.Errorf("item %d has no content", i+1)
		}
	}
	p.lists.Of(call.Ref).Store(&l)
	if call.AgentID == events.MainAgent { // there is one panel, and workers would fight over it
		call.Host.Show(ctx, call.Ref, events.SlotPanel, l.checklist())
	}
	return sdk.Text(fmt.Sprintf("Saved: %d of %d completed.", l.done(), len(l.Todos)))
}

func (p *plugin) recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	text, err := p.checklist(ctx, host, call.Ref)
	if text == "" {
		return "", err
	}
	return "Your to-do list ([x] completed, [>] in_progress, [ ] pending):\n" + text, nil
}

func (p *plugin) showAgain(ctx context.Context, host *sdk.Host, e *events.Event) error {
	if e.Source != "resume" || !e.Interactive {
		return nil
	}
	text, err := p.checklist(ctx, host, e.Ref)
	if text != "" {
		host.Show(ctx, e.Ref, events.SlotPanel, text)
	}
	return err
}

// checklist shows the agent's list, from its journal if this process has not seen one.
func (p *plugin) checklist(ctx context.Context, host *sdk.Host, agent events.Ref) (string, error) {
	current := p.lists.Of(agent)
	if current.Load() == nil {
		last := &list{}
		request := events.JournalRequest{Ref: agent, Names: []events.Name{events.PostToolUse}, Filter: `tool_name == "TodoWrite"`}
		for e, err := range host.Journal(ctx, request) {
			if err == nil {
				last = &list{}
				err = wire.Unmarshal(e.ToolInput, last)
			}
			if err != nil {
				return "", fmt.Errorf("look up the to-do list: %w", err)
			}
		}
		current.CompareAndSwap(nil, last)
	}
	return current.Load().checklist(), nil
}

func (l *list) done() (count int) {
	for _, todo := range l.Todos {
		if todo.Status == completed {
			count++
		}
	}
	return count
}

// checklist has one line an item, and is empty when no work is left.
func (l *list) checklist() string {
	if l.done() == len(l.Todos) {
		return ""
	}
	lines := make([]string, len(l.Todos))
	for i, todo := range l.Todos {
		box := "[ ] "
		switch todo.Status {
		case completed:
			box = "[x] "
		case inProgress:
			box = "[>] "
		}
		lines[i] = box + prose.OneLine(todo.Content)
	}
	return strings.Join(lines, "\n")
}
