package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/remotework"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// delegate runs a task on a node, and ends it with the node's result.
func (p *plugin) delegate(ctx context.Context, host *sdk.Host, e *events.Event) (events.Verdict, error) {
	switch {
	case p.link == nil:
		return refusal(errors.New("remote isolation needs a hub: start verboo with --hub, or work without isolation")), nil
	case !p.allowed:
		return refusal(errors.New("the settings forbid remote work")), nil
	}
	end, err := p.runOnNode(ctx, host, e)
	if err != nil {
		return refusal(fmt.Errorf("cannot run on another node: %w", err)), nil
	}
	return events.Verdict{End: end}, nil
}

func (p *plugin) runOnNode(ctx context.Context, host *sdk.Host, e *events.Event) (*events.Ending, error) {
	clone := queue.Clone(e.Cwd)
	remote, err := clone.Remote(ctx)
	if err != nil {
		return nil, err
	}
	store, err := p.hub.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	w := &worker{host: host, started: e, clone: clone, queue: store.Queue(queue.NameOf(remote))}
	if err := w.recall(ctx); err != nil {
		return nil, err
	}
	// A crash or a stop may have left the last turn open, and its task may have gone on.
	if last := w.last(); last != nil && !last.Ended {
		switch end, err := w.finish(ctx, last); {
		case events.CodeOf(err) == events.CodeNotFound: // it was never submitted
		case err != nil:
			return nil, err
		case last.Prompt == e.TaskDescription && !last.Stopped:
			return end, nil
		}
	}
	if served, err := w.queue.Served(); !served {
		return nil, cmp.Or(err, errors.New("no running node lists this repository"))
	}
	task, err := describe(ctx, host, e, w.turns)
	if err != nil {
		return nil, err
	}
	share, err := host.Consult(ctx, events.Event{Name: remotework.SharePoint, Scope: e.Scope})
	if share.Decision == events.Deny {
		return &events.Ending{Outcome: events.Failed, Code: share.Code, Text: share.Reason}, nil
	}
	if err == nil && share.Data != nil {
		err = wire.Unmarshal(share.Data, &task.Budget)
	}
	if err != nil {
		return nil, err
	}
	return w.run(ctx, task)
}

// describe passes on what restricts the agent, and nothing that it is allowed.
func describe(ctx context.Context, host *sdk.Host, e *events.Event, earlier []turn) (queue.Task, error) {
	// The heading also keeps a prompt that starts with a slash from being a command.
	var prompt strings.Builder
	for _, t := range earlier {
		fmt.Fprintf(&prompt, "You were asked earlier:\n%s\n\nYou answered:\n%s\n\n", t.Prompt, cmp.Or(t.Answer, "Nothing."))
	}
	if len(earlier) > 0 || strings.HasPrefix(strings.TrimSpace(e.TaskDescription), "/") {
		prompt.WriteString("Your task:\n")
	}
	task := queue.Task{Prompt: prompt.String() + e.TaskDescription, Agent: e.AgentType, Model: e.Model, Verify: e.Options["verify"]}
	policy, err := host.Policy(ctx, e.Ref)
	if err != nil {
		return task, err
	}
	for _, rule := range slices.Concat(policy.Deny, policy.Ask) { // nobody is there to ask
		task.Deny = append(task.Deny, rule.Text)
	}
	judged, err := host.Check(ctx, events.CheckRequest{Ref: e.Ref, Accesses: []events.Access{{Tool: "Edit", Writes: "any-file"}}})
	if err == nil && judged[0].Decision == events.Deny {
		task.PermissionMode = events.ModePlan
	}
	return task, err
}

func ending(e *queue.Entry, branch string, dirty bool) *events.Ending {
	where := fmt.Sprintf("It ran on %s as task %s ($%.2f), from commit %s", cmp.Or(e.Node, "no node"), e.ID, e.Result.Usage.CostUSD, e.Task.Commit)
	if dirty {
		where += ", without the uncommitted changes here"
	}
	if branch == "" {
		where += ". It changed nothing."
	} else {
		where += ". Its changes are on the branch " + branch + ", and not in this folder."
	}
	end := &events.Ending{Outcome: events.Failed}
	if e.Status == queue.Succeeded {
		end.Outcome = events.Success
	}
	parts := slices.DeleteFunc([]string{e.Result.Error, e.Result.Answer, where}, func(part string) bool { return part == "" })
	end.Text = strings.Join(parts, "\n\n")
	return end
}
