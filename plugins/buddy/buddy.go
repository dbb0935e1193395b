// Package buddy is a companion drawn in text. It only listens and shows: it has
// no tool, context or guard, so it cannot change a request or cost a token.
package buddy

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/userid"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type plugin struct {
	mu        sync.Mutex
	companion *companion
	screens   map[string]*screen // by session
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{screens: map[string]*screen{}}
	return &sdk.Plugin{
		Name:        "buddy",
		Description: "A companion drawn in text",
		Settings:    []events.SettingKey{{Key: userid.Key}},
		Offers:      p.offers(false),
		Configure: func(setup events.Setup, offers *sdk.Offers) error {
			_, err := os.Stat(offMark(setup))
			awake := err != nil
			*offers = p.offers(awake)
			_, err = userid.Configured(setup)
			return err
		},
	}
}

// offMark is the file whose presence keeps the companion away.
func offMark(setup events.Setup) string { return filepath.Join(setup.Home, "buddy-off") }

func (p *plugin) offers(awake bool) sdk.Offers {
	offers := sdk.Offers{Commands: []sdk.Command{{
		Command: events.Command{Name: "buddy", Description: "Show your companion's card, or send it away", Hint: "[on|off]", Slash: true},
		Run:     p.command,
	}}}
	if awake {
		offers.Subscriptions = []sdk.Subscription{{
			Subscription: events.Subscription{
				Events: []events.Name{
					events.SessionStart, events.SessionEnd, events.UserPromptSubmit,
					events.PostToolUse, events.PostToolUseFailure, events.ModelFailed, events.TaskCompleted,
				},
				// Of the calls that succeed, only edits and commands can mend anything.
				Filter: `interactive && (writes || hook_event_name != "PostToolUse")`,
			},
			Handle: p.react,
		}}
	}
	return offers
}

func (p *plugin) command(ctx context.Context, host *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.hatch(host); err != nil {
		return result, err
	}
	switch strings.ToLower(strings.TrimSpace(call.Text)) {
	case "":
		result.Output = p.companion.card()
	case "off":
		result.Output = p.companion.name + " curls up for a nap. /buddy on wakes them."
		if err = os.WriteFile(offMark(host.Setup), nil, 0o600); err == nil {
			err = host.Offer(ctx, p.offers(false))
		}
		for _, s := range p.screens {
			s.clear(ctx)
		}
		clear(p.screens)
	case "on":
		result.Output = p.companion.name + " is awake."
		if err = os.Remove(offMark(host.Setup)); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = host.Offer(ctx, p.offers(true))
		}
		if call.Interactive {
			p.screenOf(host, call.Scope).rest(ctx)
		}
	default:
		err = events.Errorf(events.CodeInvalid, "usage: /buddy [on|off]")
	}
	return result, err
}

// hatch works the companion out on first use.
func (p *plugin) hatch(host *sdk.Host) error {
	if p.companion != nil {
		return nil
	}
	id, err := userid.Get(host.Setup)
	if err == nil {
		p.companion = new(companionOf(identity(id)))
	}
	return err
}
