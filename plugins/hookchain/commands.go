package hookchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

const help = `  verboo rules check [FILE]        Report every error and warning in the rules.
  verboo rules test EVENT.json     Explain what the rules would do about an event,
  verboo rules test --session ID   or about a past session. --rules FILE tries a draft.
  verboo rules log                 Show the latest decisions. --since 12h shows all
                                   of that time, and --json one event a line.
  verboo rules schema              Print the JSON Schema, for editors.
  /rules retry                     In a session: put its last failure to the rules again.`

const (
	logPage     = 60
	exitInvalid = 2
	soundPrefix = "OK: "
)

func (g *engine) commands() []sdk.Command {
	return []sdk.Command{{
		Command: events.Command{
			Name: "rules", Description: "Check and try hook-chain rules, and see what they did",
			Hint: "check | test | log | schema | retry", Help: help, Slash: true, Subcommand: true,
		},
		Run: g.command,
	}}
}

func (g *engine) command(ctx context.Context, host *sdk.Host, call events.CommandCall) (events.CommandResult, error) {
	flags := pflag.NewFlagSet("rules", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	session, draft := flags.String("session", "", ""), flags.String("rules", "", "")
	since, asJSON := flags.Duration("since", 0, ""), flags.Bool("json", false, "")
	if err := flags.Parse(call.Args); err != nil {
		return events.CommandResult{}, events.Errorf(events.CodeInvalid, "%v\n%s", err, help)
	}
	path := func(arg string) string { return resolve(host.Setup.Project, cmp.Or(arg, g.source.path)) }
	switch verb, operands := flags.Arg(0), flags.NArg()-1; {
	case verb == "check" && operands <= 1:
		return g.check(ctx, host, path(cmp.Or(flags.Arg(1), *draft)))
	case verb == "test" && operands == 1 && *session == "":
		return g.tryEvent(path(*draft), path(flags.Arg(1)))
	case verb == "test" && operands == 0 && *session != "":
		return trySession(ctx, host, path(*draft), *session)
	case verb == "log" && operands == 0:
		return g.log(*since, *session, *asJSON)
	case verb == "retry" && operands == 0:
		return g.retry(ctx, host, call.Ref)
	case verb == "schema" && operands == 0:
		return events.CommandResult{Output: chain.Schema}, nil
	}
	return events.CommandResult{}, events.Errorf(events.CodeInvalid, "usage:\n%s", help)
}

func invalid(err error) (events.CommandResult, error) {
	return events.CommandResult{}, events.Errorf(events.CodeInvalid, "%v", err)
}

func (g *engine) check(ctx context.Context, host *sdk.Host, path string) (events.CommandResult, error) {
	file, err := userjson.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return invalid(fmt.Errorf("there is no rule file %s", path))
	} else if err != nil {
		return invalid(err)
	}
	config, problems := chain.Parse(file)
	if config != nil {
		problems = slices.Concat(problems, unknownNames(ctx, host, config), unknownModels(ctx, host, config))
	}
	var out strings.Builder
	warnings := 0
	for _, p := range problems {
		if fmt.Fprintln(&out, p); p.Warning {
			warnings++
		}
	}
	if len(problems) > warnings {
		fmt.Fprintf(&out, "%s, %s.", prose.Count(len(problems)-warnings, "error"), prose.Count(warnings, "warning"))
		return events.CommandResult{Output: out.String(), ExitCode: exitInvalid}, nil
	}
	fmt.Fprintf(&out, soundPrefix+"%s, %s.", prose.Count(len(config.Rules), "rule"), prose.Count(warnings, "warning"))
	if !config.Enabled {
		out.WriteString("\nNone will fire, since the file says \"enabled\": false.")
	} else if !g.on {
		fmt.Fprintf(&out, "\nRules apply to runs with --%s or %s=1.", switchFlag, chain.SwitchVariable)
	}
	return events.CommandResult{Output: out.String()}, nil
}

func (g *engine) log(since time.Duration, session string, asJSON bool) (events.CommandResult, error) {
	all, err := g.store.readLog()
	if err != nil {
		return events.CommandResult{}, err
	}
	var log []events.Event
	for _, e := range all {
		if (since == 0 || time.Since(e.Time) <= since) && strings.HasPrefix(e.SessionID, session) {
			log = append(log, e)
		}
	}
	var out strings.Builder
	if earlier := len(log) - logPage; earlier > 0 && since == 0 && !asJSON {
		fmt.Fprintf(&out, "(%d earlier entries; see --since)\n\n", earlier)
		log = log[earlier:]
	}
	for i, e := range log {
		if asJSON {
			fmt.Fprintf(&out, "%s\n", sdk.JSON(e))
			continue
		}
		if i == 0 || e.SessionID != log[i-1].SessionID || e.TaskSubject != log[i-1].TaskSubject {
			fmt.Fprintf(&out, "\n%s  %s  (session %s)\n", e.Time.Local().Format("Mon 2 Jan 2006"), line(e.TaskSubject), e.SessionID)
		}
		var data decisionData
		_ = wire.Unmarshal(e.Data, &data) // the end of a chain has other data
		fmt.Fprintf(&out, "  %s  %s\n", e.Time.Local().Format(time.TimeOnly), cmp.Or(e.Text, data.Detail))
		if e.Error != "" {
			fmt.Fprintf(&out, "%12s%s\n", "", line(e.Error))
		}
	}
	if len(log) == 0 && !asJSON {
		out.WriteString("No rule has matched.")
	}
	return events.CommandResult{Output: strings.TrimSpace(out.String())}, nil
}
