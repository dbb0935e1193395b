package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const inboxPage = 20

func declaration() events.Command {
	return events.Command{
		Name: "team", Slash: true, Subcommand: true,
		Description: "Show the team, read its inbox, or try its webhooks",
		Hint:        "[inbox [--all] [--json] [NAME...] | test [NAME...] | flush]",
		Help: `  verboo team                    List the members of .verboo/team.json.
  verboo team inbox [NAME...]    Show the latest 20 messages, or those to NAME.
                                 --all shows every one, --json one a line.
  verboo team test [NAME...]     Send a trial message to each webhook.
  verboo team flush              Send what is undelivered.`,
	}
}

func (p *plugin) command(ctx context.Context, _ *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	if len(call.Args) == 0 {
		return p.members()
	}
	switch verb, args := call.Args[0], call.Args[1:]; {
	case verb == "inbox":
		return p.inbox(args)
	case verb == "test":
		return p.test(ctx, args)
	case verb == "flush" && len(args) == 0:
		if report := p.flush(ctx); report != "" {
			return events.CommandResult{Output: report, ExitCode: 1}, nil
		}
		return events.CommandResult{Output: "Every team message has been delivered."}, nil
	default:
		return events.CommandResult{}, usage()
	}
}

func usage() error {
	return events.Errorf(events.CodeInvalid, "usage: verboo team %s", declaration().Hint)
}

func (p *plugin) members() (events.CommandResult, error) {
	members, err := p.roster.recipients("", nil)
	if err != nil {
		return events.CommandResult{}, err
	}
	states := make([]string, len(members))
	for i, m := range members {
		states[i] = cmp.Or(m.obstacle, "ready")
	}
	return events.CommandResult{Output: "Team " + printable(p.roster.Name) + "\n" + table(members, states)}, nil
}

// test bypasses the outbox, so that a trial that failed is not sent later.
func (p *plugin) test(ctx context.Context, wanted []string) (events.CommandResult, error) {
	members, err := p.roster.recipients("", wanted)
	if err == nil {
		err = p.roster.unknown(wanted)
	}
	if err != nil {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "%v", err)
	}
	trial := newMessage(digest(rand.Text()), p.roster.Name, names(members))
	trial.Summary, trial.Message = "Trial message from verboo", `Someone ran "verboo team test". Nothing needs doing.`

	states := make([]string, len(members))
	var posts sync.WaitGroup
	for i, m := range members {
		states[i] = m.obstacle
		if m.address != nil {
			posts.Go(func() {
				if err := post(ctx, m, trial); err != nil {
					states[i] = err.Error()
				}
			})
		}
	}
	posts.Wait()

	var result events.CommandResult
	for i, failure := range states {
		states[i] = "delivered"
		if failure != "" {
			states[i], result.ExitCode = "failed: "+failure, 1
		}
	}
	result.Output = table(members, states)
	return result, nil
}

// table shows the state of each member's webhook.
func table(members []*member, states []string) string {
	var rows []string
	for i, m := range members {
		if m.Webhook == "" {
			rows = append(rows, fmt.Sprintf("%s\t-\tinbox only", m.Name))
		} else {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s", m.Name, m.Format, states[i]))
		}
	}
	return printable(prose.Table(rows))
}

func (p *plugin) inbox(args []string) (events.CommandResult, error) {
	flags := pflag.NewFlagSet("inbox", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	all, asJSON := flags.Bool("all", false, ""), flags.Bool("json", false, "")
	if flags.Parse(args) != nil {
		return events.CommandResult{}, usage()
	}
	messages, damage := p.store.inbox()
	if wanted := flags.Args(); len(wanted) > 0 {
		messages = slices.DeleteFunc(messages, func(m message) bool { return !slices.ContainsFunc(wanted, m.isTo) })
	}
	var parts []string
	if older := len(messages) - inboxPage; older > 0 && !*all {
		messages = messages[older:]
		parts = append(parts, fmt.Sprintf("(%d older; --all shows them)", older))
	}
	if *asJSON {
		var lines []string
		for _, m := range messages {
			lines = append(lines, string(sdk.JSON(m)))
		}
		return events.CommandResult{Output: strings.Join(lines, "\n")}, damage
	}
	parcels, _ := p.store.outbox() // flush reports a file that is damaged
	for _, m := range messages {
		parts = append(parts, p.describe(m, parcels))
	}
	if damage != nil {
		parts = append(parts, damage.Error())
	}
	return events.CommandResult{Output: cmp.Or(printable(strings.Join(parts, "\n\n")), "No messages.")}, nil
}

func (p *plugin) describe(m message, parcels []parcel) string {
	head := fmt.Sprintf("%s  to %s  id %s", m.Time.Local().Format(time.DateTime), strings.Join(m.Recipients, ", "), m.ID)
	if m.RuleID != "" {
		head += "  rule " + m.RuleID
	}
	lines := append([]string{head}, strings.Split(m.text(), "\n")...)
	for _, parcel := range parcels {
		if parcel.ID == m.ID {
			lines = append(lines, fmt.Sprintf("Undelivered to %s: %s.", parcel.To, p.obstacle(parcel)))
		}
	}
	return strings.Join(lines, "\n  ")
}
