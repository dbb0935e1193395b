// Package team takes messages for the people who answer for a project. Each goes
// to the project's inbox, onto the bus, and to its recipients' webhooks.
package team

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	// notifyPoint is what another plugin consults to send a message.
	notifyPoint  events.Name = "NotifyTeam"
	messageEvent events.Name = "TeamMessage"
)

// A request is the Data of an event at notifyPoint.
type request struct {
	Team       string   `json:"team"`
	Recipients []string `json:"recipients"`
	Summary    string   `json:"summary"`
	Message    string   `json:"message"`
	RuleID     string   `json:"rule_id"`
	// Outline has a summary and a message that quote no prompt, error or output.
	// The event carries it, for those who may not pass such content on.
	Outline json.RawMessage `json:"outline"`
	// Flush waits for the webhooks, as the end of a session does.
	Flush bool `json:"flush"`
	// DryRun sends nothing, and refuses if the team or any recipient is unknown.
	DryRun bool `json:"dry_run"`
}

type plugin struct {
	roster   *roster // nil without a team file
	store    store
	couriers map[string]*courier // by member, for the webhooks that can be called

	mu     sync.Mutex
	offers sdk.Offers
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "team",
		Description: "Sends messages to the project's inbox and the team's webhooks",
		PinnedFiles: []string{rosterFile},
		Offers: sdk.Offers{
			Commands: []sdk.Command{{Command: declaration(), Run: p.command}},
			Guards:   p.guards(notifyPoint),
		},
		Configure: p.configure,
		Diagnose:  p.diagnose,
		Run:       p.run,
	}
}

func (p *plugin) configure(setup events.Setup, offers *sdk.Offers) (err error) {
	if p.roster, err = readRoster(filepath.Join(setup.Root, rosterFile), setup.Trusted); err != nil {
		return err
	}
	p.store = store{dir: filepath.Join(setup.StateDir, "team")}
	p.couriers = map[string]*courier{}
	if p.roster != nil {
		offers.Masks = p.roster.variables
		offers.Metrics = []events.Metric{deliveriesMetric()}
		for _, m := range p.roster.Members {
			switch {
			case m.obstacle != "" && setup.Subcommand == "":
				offers.Notices = append(offers.Notices, fmt.Sprintf("The webhook of %s will not be called: %s.", m.Name, m.obstacle))
			case m.address != nil:
				p.couriers[m.Name] = newCourier(m, p.store)
			}
		}
	}
	if p.store.hasParcels() {
		p.expectParcels(offers)
	}
	p.offers = *offers
	return nil
}

// guards has one guard for all points, so that its index is the same in every
// manifest that the kernel may still hold.
func (p *plugin) guards(points ...events.Name) []sdk.Guard {
	return []sdk.Guard{{
		Guard: events.Guard{Events: points},
		Judge: func(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
			if e.Name == notifyPoint {
				return p.notify(ctx, host, e)
			}
			p.flushAndReport(ctx, host, e.Ref)
			return events.Verdict{}, nil
		},
	}}
}

func (p *plugin) flushAndReport(ctx context.Context, host *sdk.Host, to events.Ref) {
	if report := p.flush(ctx); report != "" {
		host.Show(ctx, to, events.SlotNotice, report)
	}
}

// expectParcels keeps the plugin running, and has sessions wait for it as they end.
func (p *plugin) expectParcels(offers *sdk.Offers) {
	offers.Eager = true
	offers.Guards = p.guards(notifyPoint, events.SessionEnd)
}

func (p *plugin) notify(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	var r request
	if err := wire.Unmarshal(e.Data, &r); err != nil || e.Key == "" && !r.DryRun {
		return events.Verdict{}, events.Errorf(events.CodeInvalid, "%s needs a key, and the message as its data", notifyPoint)
	}
	recipients, err := p.roster.recipients(r.Team, r.Recipients)
	if err == nil && r.DryRun {
		err = p.roster.unknown(r.Recipients)
	}
	if err != nil {
		return events.Verdict{Decision: events.Deny, Code: events.CodeNotFound, Reason: err.Error()}, nil
	}
	if r.DryRun {
		return events.Verdict{Decision: events.Allow}, nil
	}
	m := p.compose(e, r, recipients)
	hooked := slices.DeleteFunc(recipients, func(m *member) bool { return m.Webhook == "" })
	if len(hooked) > 0 {
		if err := p.offerFlush(ctx, host); err != nil {
			return events.Verdict{}, err
		}
	}
	if err := p.store.add(m, names(hooked)); err != nil {
		return events.Verdict{}, fmt.Errorf("store the team message: %w", err)
	}
	p.wake()

	line := fmt.Sprintf("Message to %s: %s", strings.Join(m.Recipients, ", "), m.Summary)
	if err := p.roster.unknown(r.Recipients); err != nil {
		line += " (" + err.Error() + ")"
	}
	data := sdk.JSON(struct {
		message
		Outline json.RawMessage `json:"outline,omitempty"`
	}{m, r.Outline})
	if host.Record(ctx, events.Event{
		Name: messageEvent, Scope: e.Scope, Key: "team-" + m.ID, Text: printable(line), Data: data,
		Outcome: m.Outcome, Error: m.Error, TaskSubject: m.TaskSubject,
	}) != nil {
		// The session is closing. The message is stored, and so it has been sent.
		host.Show(ctx, events.Ref{}, events.SlotNotice, printable(line))
	}
	if r.Flush {
		p.flushAndReport(ctx, host, e.Ref)
	}
	return events.Verdict{Decision: events.Allow, Data: sdk.JSON(map[string]string{"id": m.ID})}, nil
}

func (p *plugin) offerFlush(ctx context.Context, host *sdk.Host) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offers.Eager {
		return nil
	}
	offers := p.offers
	p.expectParcels(&offers)
	if err := host.Offer(ctx, offers); err != nil {
		return err
	}
	p.offers = offers
	return nil
}

func (p *plugin) compose(e *events.Event, r request, recipients []*member) message {
	m := newMessage(digest(e.Key), p.roster.Name, names(recipients))
	m.SessionID, m.TaskID, m.RuleID, m.Outcome = e.SessionID, e.TaskID, r.RuleID, e.Outcome
	m.Message, m.Error, m.TaskSubject = p.roster.mask(r.Message), p.roster.mask(e.Error), p.roster.mask(e.TaskSubject)
	m.Summary = prose.OneLine(p.roster.mask(r.Summary))
	if m.Summary == "" {
		m.Summary, _, _ = strings.Cut(strings.TrimSpace(m.Message), "\n")
	}
	return m
}

// digest turns any text into a name that is safe in a path and in a header.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
