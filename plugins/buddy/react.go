package buddy

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// moodLasts is how long a reaction stays on the screen.
const moodLasts = 6 * time.Second

// A screen is the companion in one session. The plugin's lock guards it.
type screen struct {
	*companion
	host    *sdk.Host
	session events.Ref
	lock    sync.Locker

	// trouble is set after a failure, and failedTool if that was a tool's.
	trouble    bool
	failedTool string
	calmDown   *time.Timer
}

func (p *plugin) screenOf(host *sdk.Host, scope events.Scope) *screen {
	if p.screens[scope.SessionID] == nil {
		p.screens[scope.SessionID] = &screen{companion: p.companion, host: host, session: events.Ref{SessionID: scope.SessionID}, lock: &p.mu}
	}
	return p.screens[scope.SessionID]
}

func (p *plugin) react(ctx context.Context, host *sdk.Host, e *events.Event) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.hatch(host); err != nil {
		return err
	}
	s := p.screenOf(host, e.Scope)
	taskEnded := e.Name == events.TaskCompleted
	switch {
	case e.Name == events.SessionStart:
		s.rest(ctx)
	case e.Name == events.SessionEnd:
		s.clear(ctx)
		delete(p.screens, e.SessionID)
	case e.Name == events.UserPromptSubmit:
		if mentions(e.Prompt, s.name) {
			s.host.Show(ctx, s.session, events.SlotPanel, s.speaking(called, called.line()))
			s.feel(ctx, called, "")
		}
	case e.Outcome == events.Cancelled: // the user's own doing
	case e.Name == events.PostToolUseFailure, e.Name == events.ModelFailed, taskEnded && e.Outcome != events.Success:
		s.trouble, s.failedTool = true, e.ToolName
		s.feel(ctx, worried, worried.line())
	case s.trouble && (taskEnded && e.Depth == 0 || !taskEnded && e.ToolName == s.failedTool):
		s.trouble = false
		s.feel(ctx, relieved, relieved.line())
	}
	return nil
}

func mentions(text, name string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, name) })
}

func (m mood) line() string { return m.lines[rand.IntN(len(m.lines))] }

// feel shows a mood for a while. Nothing runs once it has passed.
func (s *screen) feel(ctx context.Context, m mood, says string) {
	s.host.Show(ctx, s.session, events.SlotStatus, s.status(m, says))
	s.forgetMood()
	var timer *time.Timer
	timer = time.AfterFunc(moodLasts, func() {
		s.lock.Lock()
		defer s.lock.Unlock()
		if s.calmDown == timer {
			ctx, cancel := context.WithTimeout(context.Background(), moodLasts)
			defer cancel()
			s.rest(ctx)
		}
	})
	s.calmDown = timer
}

func (s *screen) rest(ctx context.Context)  { s.settle(ctx, s.status(calm, "")) }
func (s *screen) clear(ctx context.Context) { s.settle(ctx, "") }

func (s *screen) settle(ctx context.Context, status string) {
	if s.calmDown != nil {
		s.host.Show(ctx, s.session, events.SlotPanel, "")
	}
	s.forgetMood()
	s.host.Show(ctx, s.session, events.SlotStatus, status)
}

func (s *screen) forgetMood() {
	if s.calmDown != nil {
		s.calmDown.Stop()
		s.calmDown = nil
	}
}
