// Package voice turns speech into a prompt: from the microphone into the editor,
// or from a file into a task. Audio is held in memory, and never stored.
package voice

import (
	"context"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type plugin struct {
	settings settings

	mu   sync.Mutex
	on   bool
	take *take // there is one microphone, so one take at a time
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "voice",
		Description: "Turns speech into prompts",
		Settings:    []events.SettingKey{{Key: settingsKey, NeedsTrust: true}},
		Flags:       []events.Flag{{Name: "audio", Usage: "speak the prompt from an audio `file`", Command: "audio"}},
		Offers:      p.offers(),
		Configure: func(setup events.Setup, offers *sdk.Offers) (err error) {
			p.settings, err = readSettings(setup)
			*offers = p.offers()
			return err
		},
		Diagnose: p.diagnose,
		Run: func(ctx context.Context, _ *sdk.Host) {
			<-ctx.Done()
			p.discard(anyTake)
		},
	}
}

func (p *plugin) offers() sdk.Offers {
	offers := sdk.Offers{Commands: []sdk.Command{
		{Command: events.Command{Name: "voice", Description: "Turn push-to-talk on or off", Hint: "[on|off]", Slash: true}, Run: p.toggle},
		{Command: events.Command{Name: "audio", Description: "Speak a prompt from an audio file", Hint: "FILE", Slash: true}, Run: p.speakFile},
	}}
	for _, variable := range []string{p.settings.TokenEnv, p.settings.APIKeyEnv} {
		if variable != "" {
			offers.Masks = append(offers.Masks, variable)
		}
	}
	if p.on {
		offers.Commands = append(offers.Commands, sdk.Command{
			Command: events.Command{Name: "talk", Description: "Start or end a recording", Hint: "[cancel]", Slash: true, Key: p.settings.Key},
			Run:     p.talk,
		})
		offers.Subscriptions = []sdk.Subscription{{
			Subscription: events.Subscription{Events: []events.Name{events.SessionEnd}},
			Handle: func(_ context.Context, _ *sdk.Host, e *events.Event) error {
				p.discard(func(t *take) bool { return t.session.SessionID == e.SessionID })
				return nil
			},
		}}
	}
	return offers
}

func (p *plugin) toggle(ctx context.Context, host *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
	p.mu.Lock()
	on := !p.on
	p.mu.Unlock()
	switch word := strings.ToLower(strings.TrimSpace(call.Text)); word {
	case "":
	case "on", "off":
		on = word == "on"
	default:
		return result, events.Errorf(events.CodeInvalid, "usage: /voice [on|off]")
	}
	if on {
		if _, err := p.ready(ctx, host, call); err != nil {
			return result, err
		}
		result.Output = "Voice is on. Press " + p.settings.Key + " to talk, and again when you are done. /talk cancel throws a recording away."
	} else {
		p.discard(anyTake)
		result.Output = "Voice is off."
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.on = on
	host.Show(ctx, call.Ref, events.SlotStatus, p.idleStatus())
	return result, host.Offer(ctx, p.offers())
}

// ready passes the gates, and returns the recorder's command.
func (p *plugin) ready(ctx context.Context, host *sdk.Host, call events.CommandCall) ([]string, error) {
	if _, err := p.settings.admit(ctx, host, call.Ref); err != nil {
		return nil, err
	}
	if !call.Interactive {
		return nil, events.Errorf(events.CodeInvalid, `push-to-talk needs the terminal; without one, use "verboo run -p --audio FILE"`)
	}
	return p.settings.recorder()
}

func (p *plugin) idleStatus() string {
	if !p.on {
		return ""
	}
	return p.settings.Key + " to talk"
}
