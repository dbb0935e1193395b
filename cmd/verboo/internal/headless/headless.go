// Package headless is the front end of "verboo run -p": it submits one prompt,
// follows the session on the bus, and prints what came of it.
package headless

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/term"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// Formats are the values of --output-format.
var Formats = []string{"text", "json", "stream-json"}

// A Printer follows one run.
type Printer struct {
	format   string
	progress bool
	began    time.Time

	mu       sync.Mutex
	said     map[string]bool
	end      Ending
	report   string // of an agent that used up its tool calls
	result   result
	start    initLine
	callers  map[string]string // the call during which each worker was spawned
	lastCall map[string]string // by agent
}

// NewPrinter returns a printer for one of the Formats. It shows progress if
// standard error is a terminal or, for text, if it is verbose.
func NewPrinter(format string, verbose bool) *Printer {
	return &Printer{
		format: format, progress: verbose && format == "text" || term.IsTerminal(int(os.Stderr.Fd())), began: time.Now(),
		said: map[string]bool{}, callers: map[string]string{}, lastCall: map[string]string{},
		result: result{Type: "result", ModelUsage: map[string]modelUsage{}, Denials: []denial{}},
	}
}

// Run opens a session, submits the prompt, waits until all work has settled, and
// closes the session. If ctx ends, it stops the work first.
func (p *Printer) Run(ctx context.Context, c *sdk.Client, open events.OpenRequest, prompt string) error {
	if err := p.follow(c.Conn); err != nil {
		return err
	}
	defer catchUp(c.Conn)
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	p.Notices(status.Notices)
	main, err := sdk.Request(ctx, c, events.OpenSession, open)
	if err != nil {
		return err
	}
	p.opened(main, status)

	end, err := Work(ctx, c, main.Ref, prompt)
	p.mu.Lock()
	p.end = end
	// An agent that the run's own limit on turns cut off had no reply to report in.
	if e := end.Result; e != nil && e.ErrorCode == events.CodeMaxTurns && e.Turns != open.MaxTurns {
		p.report = e.LastAssistantMessage
	}
	p.mu.Unlock()
	return cmp.Or(err, Leave(ctx, c, main.Ref))
}

// follow subscribes to no more than the output needs.
func (p *Printer) follow(conn *nats.Conn) error {
	names := []events.Name{events.ToolRefused, events.PostToolUseFailure, events.Shown, events.PluginChanged}
	if p.progress || p.format != "text" {
		names = []events.Name{"*"}
	}
	for _, name := range names {
		sub, err := Subscribe(conn, name, p.see)
		if err == nil {
			err = sub.SetPendingLimits(-1, -1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Printer) see(e *events.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case IsNotice(e):
		p.notice(e.Text)
	case e.LackedApproval():
		p.result.unapproved = true
		p.notice(e.Error)
	case p.progress:
		console.Progress(progress(e))
	}
	p.result.count(e)
	if p.format == "stream-json" {
		p.stream(e)
	}
}

// Notices prints those that have not been printed.
func (p *Printer) Notices(notices []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range notices {
		p.notice(text)
	}
}

func (p *Printer) notice(text string) {
	if text != "" && !p.said[text] {
		p.said[text] = true
		console.Say(text)
	}
}

// Finish prints the result, or err, and returns the exit status.
func (p *Printer) Finish(ctx context.Context, err error) (status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() != nil {
		err = errInterrupted
	}
	answer, status, err := p.end.Judge(err, p.result.unapproved)
	if p.end.Result != nil && p.end.Output != "" {
		console.Progress(p.end.Output)
	}
	if p.format != "text" {
		p.result.finish(answer, err, status, time.Since(p.began))
		if p.report != "" {
			p.result.Errors = append(p.result.Errors, p.report)
		}
		_ = console.PrintJSON(p.result) // the status says it too
	} else if err == nil {
		console.Print(answer)
	} else {
		console.Print(p.report)
	}
	if err != nil {
		console.Say(err.Error())
	}
	return status
}
