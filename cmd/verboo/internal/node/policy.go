package node

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/agent"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// request describes a task's session. Where the task and the node both say
// something about what is allowed, the stricter one counts.
func (s *site) request(e *queue.Entry, dir string) (events.OpenRequest, error) {
	t, r := e.Task, s.node.Session
	r.SessionID, r.Cwd, r.Model = e.Session, dir, cmp.Or(t.Model, r.Model)
	r.MaxTurns, r.TimeoutMs = tighter(r.MaxTurns, t.MaxTurns), tighter(r.TimeoutMs, t.TimeoutMs)
	if t.PermissionMode != "" {
		r.PermissionMode = stricter(cmp.Or(s.kernel.Gate.Policy().Mode, events.ModeDefault), t.PermissionMode)
	}
	r.Options = map[string]string{queue.TaskOption: e.ID}
	maps.Copy(r.Options, s.node.Session.Options)
	if t.Verify != "" {
		r.Options["verify"] = t.Verify
	}
	if t.Agent != "" {
		r.Options["agent"] = t.Agent
	}
	for option, amount := range map[string]float64{"budget_usd": t.USD, "budget_tokens": t.Tokens} {
		if amount > 0 {
			r.Options[option] = strconv.FormatFloat(amount, 'f', -1, 64)
		}
	}
	if t.Worktree && s.remote == "" {
		r.Options["isolation"] = "worktree"
	}
	if len(t.Deny) == 0 {
		return r, nil
	}
	rules, err := wire.Marshal(t.Deny)
	r.Options[queue.DenyOption] = string(rules)
	return r, err
}

// tighter takes zero for no limit.
func tighter[N int | int64](a, b N) N {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// stricter never leaves a node's sandbox, in which even allowed commands are confined.
func stricter(node, asked events.PermissionMode) events.PermissionMode {
	if node == events.ModeSandbox && asked != events.ModePlan || permission.Wider(asked, node) {
		return node
	}
	return asked
}

// vet refuses a task that the node cannot run as asked, or that would do what
// only the node's owner may: run a command unasked, or type a /command.
func (s *site) vet(ctx context.Context, e *queue.Entry, main events.Ref) error {
	t := e.Task
	for plugin, needed := range map[string]bool{
		"verify": t.Verify != "", "agents": t.Agent != "", "worktree": t.Worktree, "remote": len(t.Deny) > 0, "budget": t.Budget != queue.Budget{},
	} {
		if needed && !s.hasPlugin(plugin) {
			return events.Errorf(events.CodeInvalid, "the task needs the plugin %s, which the settings of %s switch off", plugin, s.node.Name)
		}
	}
	if e.Sealed {
		return nil
	}
	if name, _, ok := agent.SlashCommand(t.Prompt); ok {
		return events.Errorf(events.CodeInvalid, "only the server's owner may submit a command such as /%s", name)
	}
	if t.Verify == "" {
		return nil
	}
	judged, err := s.client.Check(ctx, events.CheckRequest{Ref: main, Accesses: []events.Access{{Tool: "Bash", Runs: t.Verify, Confines: true}}})
	if err == nil && judged[0].Decision != events.Allow {
		err = events.Errorf(events.CodeInvalid, "the policy of %s does not allow the verify command %q. %s", s.node.Name, t.Verify, judged[0].Reason)
	}
	return err
}

func (s *site) hasPlugin(plugin string) bool {
	return slices.ContainsFunc(s.kernel.Host.Status(), func(p events.PluginStatus) bool { return p.Manifest.Name == plugin })
}
