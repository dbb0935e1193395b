// Package memory keeps notes that outlive a session: a folder of Markdown files
// for each repository, with an index that every session starts with.
package memory

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/plugins/internal/announce"
	"github.com/verboo-kernel/verboo/plugins/internal/terms"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

//go:embed prompt.md
var prompt string

const (
	saveSchema = `{"type":"object","required":["name","description","type","content"],"properties":{"name":{"type":"string"},"description":{"type":"string"},` +
		`"type":{"type":"string","enum":["user","feedback","project","reference"]},"content":{"type":"string"}}}`
	nameSchema  = `{"type":"object","required":["name"],"properties":{"name":{"type":"string"}}}`
	querySchema = `{"type":"object","required":["query"],"properties":{"query":{"type":"string"}}}`

	help = `Lists, shows, searches and forgets the notes that the agent keeps about this repository.

  memory [list]        every note
  memory show NAME     one note
  memory search WORDS  the notes that match, whatever their case and accents
  memory forget NAME   delete a note`
)

type input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	Content     string `json:"content"`
	Query       string `json:"query"`
}

type plugin struct{ store store }

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	tool := func(name, description string, run sdk.Handler) sdk.Tool {
		return sdk.Tool{Name: name, Description: description, Touches: events.Touches{Effect: events.EffectNone}, Run: run}
	}
	return &sdk.Plugin{
		Name:        "memory",
		Description: "Keeps notes from one session to the next",
		Offers: sdk.Offers{
			Tools: []sdk.Tool{
				tool("MemorySave", "Save or replace a note. Name it like feedback_testing; describe it in one line.", sdk.Typed(saveSchema, p.save)),
				tool("MemoryRead", "Read a note.", sdk.Typed(nameSchema, p.read)),
				tool("MemorySearch", "Search all notes by words.", sdk.Typed(querySchema, p.search)),
				tool("MemoryForget", "Delete a note.", sdk.Typed(nameSchema, p.forget)),
			},
			Commands: []sdk.Command{{Run: p.command, Command: events.Command{
				Name: "memory", Description: "List, show, search or forget memories", Hint: "[show NAME | search WORDS | forget NAME]",
				Help: help, Slash: true, Subcommand: true,
			}}},
		},
		Configure: p.configure,
	}
}

// configure has the host read the index, so that no process starts for it,
// unless the folder was changed by hand and the index must catch up first.
func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) error {
	p.store.dir = filepath.Join(setup.StateDir, "memory")
	index := sdk.Context{Context: events.Context{Name: "memory"}, Take: p.index}
	if p.store.inStep() {
		index.Text, index.File = prompt, filepath.Join(p.store.dir, indexFile)
	}
	offers.Contexts = []sdk.Context{index}
	// The host reads the index again after these, and the folder may have changed since the start.
	offers.Guards = []sdk.Guard{
		{Guard: events.Guard{Events: []events.Name{events.SessionStart}, Filter: `source == "clear" || ` + queue.SessionFilter}, Judge: p.catchUp},
		{Guard: events.Guard{Events: []events.Name{events.ModelRequest}, Filter: `purpose == "compaction"`}, Judge: p.catchUp},
	}
	return nil
}

func (p *plugin) catchUp(context.Context, *sdk.Host, *events.Event) (_ events.Verdict, err error) {
	if !p.store.inStep() {
		_, err = p.store.change(nil)
	}
	return events.Verdict{}, err
}

func (p *plugin) index(context.Context, *sdk.Host, events.ContextCall) (string, error) {
	index, err := p.store.change(nil)
	return prompt + "\n" + index, err
}

func (p *plugin) save(ctx context.Context, call *sdk.Call, in input) (events.ToolResult, error) {
	n, err := p.store.save(note{name: in.Name, description: in.Description, kind: in.Type, body: in.Content})
	if err != nil {
		return events.ToolResult{}, err
	}
	return report(ctx, call, "MemorySaved", n, fmt.Sprintf("Saved to memory: %s (%s)", n.description, n.file))
}

func (p *plugin) forget(ctx context.Context, call *sdk.Call, in input) (events.ToolResult, error) {
	n, err := p.store.forget(in.Name)
	if err != nil {
		return events.ToolResult{}, err
	}
	return report(ctx, call, "MemoryForgotten", n, forgot(n))
}

func forgot(n *note) string { return fmt.Sprintf("Forgot: %s (%s)", n.description, n.file) }

// report tells the user and the model alike.
func report(ctx context.Context, call *sdk.Call, name events.Name, n *note, text string) (events.ToolResult, error) {
	return events.ToolResult{Text: text}, announce.Record(ctx, call.Host, events.Event{Name: name, Scope: call.Scope, Source: n.file, Text: text})
}

func (p *plugin) read(_ context.Context, _ *sdk.Call, in input) (events.ToolResult, error) {
	text, err := p.show(in.Name)
	if len(text) > workfile.MaxResult {
		text = clip.Cut(text, workfile.MaxResult) + "\n[The note goes on. MemorySearch finds passages in the rest.]"
	}
	return events.ToolResult{Text: text}, err
}

func (p *plugin) search(_ context.Context, _ *sdk.Call, in input) (events.ToolResult, error) {
	text, err := p.matches(in.Query)
	return events.ToolResult{Text: text}, err
}

func (p *plugin) command(_ context.Context, _ *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
	verb, rest := "list", ""
	if len(call.Args) > 0 {
		verb, rest = call.Args[0], strings.Join(call.Args[1:], " ")
	}
	switch {
	case verb == "list" && rest == "":
		result.Output, err = p.list()
	case verb == "show" && rest != "":
		result.Output, err = p.show(rest)
	case verb == "search" && rest != "":
		result.Output, err = p.matches(rest)
	case verb == "forget" && rest != "":
		var n *note
		if n, err = p.store.forget(rest); err == nil {
			result.Output = forgot(n)
		}
	default:
		err = events.Errorf(events.CodeInvalid, "usage: memory [list | show NAME | search WORDS | forget NAME]")
	}
	return result, err
}

func (p *plugin) list() (string, error) {
	notes, err := p.store.notes()
	rows := []string{fmt.Sprintf("%s in %s", prose.Count(len(notes), "note"), p.store.dir)}
	for _, n := range notes {
		rows = append(rows, n.heading())
	}
	return strings.Join(rows, "\n"), err
}

func (p *plugin) show(name string) (string, error) {
	n, err := p.store.find(name)
	if err != nil {
		return "", err
	}
	return n.heading() + "\n\n" + n.body, n.err
}

func (p *plugin) matches(words string) (string, error) {
	const shown, excerptBytes = 10, 300
	query := terms.Parse(words)
	found, err := p.store.search(query)
	if len(found) == 0 {
		return "No note matches.", err
	}
	var rows []string
	for _, n := range found[:min(len(found), shown)] {
		rows = append(rows, n.heading()+"\n  "+query.Excerpt(n.body, excerptBytes))
	}
	if len(found) > shown {
		rows = append(rows, fmt.Sprintf("(%d more match less well, or are older.)", len(found)-shown))
	}
	return strings.Join(rows, "\n"), nil
}
