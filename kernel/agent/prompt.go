package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/kernel/host"
)

// prepare brings the system prompt and tool list up to date. Contexts that were
// taken before stay as they are, so that the provider's cache holds.
func (a *Agent) prepare(ctx context.Context, window int) {
	s, offers := a.s, a.s.Host.Offers()
	s.mu.Lock()
	if a.prepared == offers {
		s.mu.Unlock()
		return
	}
	a.prepared = offers
	call := events.ContextCall{Scope: a.scope(), ContextWindow: window, TokensLeft: window - a.view().Tokens()}
	var taken []events.Section
	if old := a.view().System; old != nil && a.takenIn.Cwd == call.Cwd && maps.Equal(a.takenIn.Options, call.Options) {
		taken = old.Sections
	}
	s.mu.Unlock()

	sections := s.take(ctx, offers, false, call, taken)

	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		a.prepared = nil
		return
	}
	a.setPrompt(offers, sections)
}

func (a *Agent) setPrompt(offers *host.Offers, sections []events.Section) {
	system := &events.SystemPrompt{Sections: sections}
	if prompt := a.role().Prompt; prompt != "" {
		others := slices.DeleteFunc(sections, func(s events.Section) bool { return strings.HasSuffix(s.Name, "."+events.RoleContext) })
		system.Sections = slices.Insert(others, 0, events.Section{Name: events.RoleContext, Text: prompt})
	}
	for _, m := range a.allModes() {
		if m.Prompt != "" {
			system.Sections = append(system.Sections, events.Section{Name: "mode:" + m.Name, Text: m.Prompt})
		}
	}
	scope, limits := a.scope(), a.limits()
	now := &events.Event{Scope: scope}
	for _, tool := range offers.Tools {
		if has(limits, tool.Name) && !a.s.Gate.Hides(tool.Name) && host.Matches(tool.Filter, now) {
			system.Tools = append(system.Tools, tool.ToolSpec)
		}
	}
	if !reflect.DeepEqual(system, a.view().System) || a.takenIn.Cwd != scope.Cwd || !maps.Equal(a.takenIn.Options, scope.Options) {
		a.record(&events.Event{Name: events.PromptSet, System: system})
	}
}

// take gathers the contexts, or the recaps, that apply. One that is empty is kept,
// so that it too stays as it is. One that fails is left out, and tried next time.
func (s *Session) take(ctx context.Context, offers *host.Offers, recap bool, call events.ContextCall, taken []events.Section) []events.Section {
	now := &events.Event{Scope: call.Scope}
	sections := make([]events.Section, len(offers.Contexts))
	var asking sync.WaitGroup
	for i, c := range offers.Contexts {
		if c.Recap != recap || !host.Matches(c.Filter, now) {
			continue
		}
		known := slices.IndexFunc(taken, func(s events.Section) bool { return s.Name == c.ID() })
		if known >= 0 && (c.Text == "" || c.File != "") {
			sections[i] = taken[known]
			continue
		}
		asking.Go(func() {
			if text, err := textOf(ctx, c, call); err == nil {
				sections[i] = events.Section{Name: c.ID(), Text: strings.TrimSpace(text)}
			} else if ctx.Err() == nil {
				s.Notice(fmt.Sprintf("the context %s is left out: %v", c.ID(), err))
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(sections, func(s events.Section) bool { return s.Name == "" })
}

func textOf(ctx context.Context, c host.Context, call events.ContextCall) (string, error) {
	if cmp.Or(c.Text, c.File) == "" {
		return c.Ask(ctx, call)
	}
	if c.File == "" {
		return c.Text, nil
	}
	content, err := usertext.Read(c.File)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(c.Text) + "\n\n" + content, err
}
