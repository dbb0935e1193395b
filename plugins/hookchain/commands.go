package hookchain

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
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
	report, health, err := g.review(ctx, host, path)
	if err != nil {
		return invalid(err)
	}
	if health == events.Broken {
		return events.CommandResult{Output: report, ExitCode: exitcode.Usage}, nil
	}
	return events.CommandResult{Output: report}, nil
}
