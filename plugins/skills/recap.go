package skills

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// skillInvoked has the skill's name in Source, and what the model was given in Prompt.
const skillInvoked events.Name = "SkillInvoked"

// After a compaction, one skill gets back this many bytes, and all together that many.
const skillBytes, recapBytes = 16_000, 80_000

type invocation struct{ name, text string }

// invocations are an agent's latest use of each skill, oldest first.
type invocations struct {
	mu     sync.Mutex
	loaded bool // from the journal
	list   []invocation
}

func (v *invocations) add(e *events.Event) {
	v.list = slices.DeleteFunc(v.list, func(i invocation) bool { return i.name == e.Source })
	v.list = append(v.list, invocation{e.Source, e.Prompt})
}

func (p *plugin) note(ctx context.Context, host *sdk.Host, scope events.Scope, d *definition, text string) error {
	if !d.skill {
		return nil
	}
	v := p.invoked.Of(scope.Ref)
	v.mu.Lock()
	defer v.mu.Unlock()
	e := events.Event{Name: skillInvoked, Scope: scope, Source: d.name, Prompt: clip.Head(text, skillBytes)}
	v.add(&e)
	return host.Record(ctx, e)
}

// recap puts back the latest skills that fit, and names the others.
func (p *plugin) recap(ctx context.Context, host *sdk.Host, call events.ContextCall) (string, error) {
	v := p.invoked.Of(call.Ref)
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.loaded {
		for e, err := range host.Journal(ctx, events.JournalRequest{Ref: call.Ref, Names: []events.Name{skillInvoked}}) {
			if err != nil {
				return "", fmt.Errorf("look up the skills in use: %w", err)
			}
			v.add(e)
		}
		v.loaded = true
	}
	if len(v.list) == 0 {
		return "", nil
	}
	parts := []string{"The skills that you loaded, latest first. Keep to those that still apply, and load again any that is cut short."}
	room := min(recapBytes, call.TokensLeft/2) // about an eighth of the free tokens
	for _, i := range slices.Backward(v.list) {
		text := clip.Head(i.text, max(room, 0))
		parts, room = append(parts, fmt.Sprintf("<skill name=%q>\n%s\n</skill>", i.name, text)), room-len(text)
	}
	return strings.Join(parts, "\n"), nil
}
