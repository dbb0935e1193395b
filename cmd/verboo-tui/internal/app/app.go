// Package app is the terminal interface. Finished rows go to the terminal's own
// scrollback; only the few that can still change are redrawn.
package app

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/editor"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/link"
	"github.com/verboo-kernel/verboo/cmd/verboo-tui/internal/transcript"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// framePause is the pace of the spinner and the clocks, which run only during work.
const framePause = 120 * time.Millisecond

// A Model is the whole interface. Only Update changes it.
type Model struct {
	ctx    context.Context
	setup  events.FrontEndSetup
	client *sdk.Client
	*screen

	session
	plugins []events.PluginStatus

	editor     editor.Editor
	history    editor.History
	keeping    sync.WaitGroup // writes to the history's file
	completion completion
	unsent     []string           // typed, and waiting for the request before
	sending    string             // what is being submitted
	cancelSend context.CancelFunc // ends that request

	picker *picker
	pager  *pager

	hint    string // takes the status line's place until the next key
	leaving bool   // one more ctrl+c quits
	ticking bool
	blurred bool
	done    bool
	err     error
}

// session is the part of a Model that starts afresh with each session.
type session struct {
	link        *link.Link // nil until the session is open
	transcript  *transcript.Transcript
	replayed    map[string]bool // ids of events that may arrive live once more
	agents      agents
	approvals   approvals
	thinking    bool
	wantedMode  events.PermissionMode // while the kernel is being told
	wantedModel string                // likewise
	// What plugins show, by plugin.
	statuses, panels map[string]string
}

// A step is the end of some work off the main loop, and runs on it.
type step func() tea.Cmd

// after runs a step once some time has passed.
func after(d time.Duration, then step) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return then })
}

// await does work off the main loop, and hands over its result or shows its
// error. then may be nil.
func await[T any](m *Model, work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := work()
		return step(func() tea.Cmd {
			if err != nil {
				m.fail(err)
			} else if then != nil {
				return then(result)
			}
			return nil
		})
	}
}

// request is await for a request to the kernel.
func request[In, Out any](m *Model, verb events.Verb[In, Out], in In, then func(Out) tea.Cmd) tea.Cmd {
	return await(m, func() (Out, error) { return sdk.Request(m.ctx, m.client, verb, in) }, then)
}

// New returns an interface that will open the session in setup.
func New(ctx context.Context, setup events.FrontEndSetup, client *sdk.Client) *Model {
	m := &Model{ctx: ctx, setup: setup, client: client, screen: newScreen()}
	m.resetSession()
	m.history = editor.LoadHistory(m.historyPath())
	if setup.Prompt != "" {
		m.unsent = []string{setup.Prompt}
	}
	return m
}

func (m *Model) historyPath() string { return filepath.Join(m.setup.Project.StateDir, "prompts.json") }

// Init opens the session.
func (m *Model) Init() tea.Cmd { return tea.Batch(m.init(), m.open(m.setup.Open)) }

// Update handles one message.
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case step:
		cmd = msg()
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		cmd = m.paste(msg.Content)
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case tea.WindowSizeMsg:
		m.update(msg)
		cmd = m.redrawPager()
	default:
		m.update(msg)
	}
	cmd = tea.Batch(cmd, m.send(), m.tick())
	if m.pager != nil {
		return m, cmd // the other screen has no scrollback, so rows wait
	}
	return m, tea.Batch(cmd, m.flush(m.done))
}

func (m *Model) tick() tea.Cmd {
	if m.ticking || !m.moving() {
		return nil
	}
	m.ticking = true
	return after(framePause, func() tea.Cmd { m.ticking = false; return nil })
}

// moving reports whether work goes on that does not wait for the user.
func (m *Model) moving() bool {
	if len(m.approvals.queue) == 0 {
		return m.busy()
	}
	return slices.ContainsFunc(m.agents.tree(), func(b branch) bool { return b.Running && !m.approvals.waits(b.AgentID) })
}

func (m *Model) busy() bool { return m.agents.running() || m.sending != "" }

func (m *Model) fail(err error) { m.print(m.transcript.Failure(err.Error())) }

// alert calls the user: with the bell, and on the desktop if they look elsewhere.
func (m *Model) alert(text string) tea.Cmd {
	return tea.Batch(tea.Raw("\a"), tea.SendNotification(tea.Notification{Title: "verboo", Body: text, OnlyWhenUnfocused: true}))
}

func (m *Model) quit() tea.Cmd {
	m.done, m.pager = true, nil
	return nil
}

// Leave closes the session once the program has ended. It returns the session's
// id if there is anything to resume, and the error that ended the program.
func (m *Model) Leave(ctx context.Context) (sessionID string, err error) {
	m.keeping.Wait()
	if m.link == nil {
		return "", m.err
	}
	if m.agents.main().TaskID != "" && !m.setup.Open.Join {
		sessionID = m.link.Main.SessionID
	}
	return sessionID, m.link.Close(ctx)
}
