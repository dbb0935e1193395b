package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	remoteEnded events.Name = "RemoteTaskEnded"

	// pickupLimit also ends the wait of nodes whose slots all wait for each other.
	pickupLimit = 10 * time.Minute
	cancelLimit = 3 * time.Second
)

// A turn is the Data of remoteEnded. A worker's next task goes on from its last turn.
type turn struct {
	Task     string `json:"task"`
	Node     string `json:"node"`
	Prompt   string `json:"prompt"`
	Answer   string `json:"answer"`
	Revision string `json:"revision"`
}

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
	earlier, err := turns(ctx, host, e.Ref)
	if err != nil {
		return nil, err
	}
	task, err := describe(ctx, host, e, earlier)
	if err != nil {
		return nil, err
	}
	store, err := p.hub.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	q := store.Queue(queue.NameOf(remote))
	if served, err := q.Served(); !served {
		return nil, cmp.Or(err, errors.New("no running node lists this repository"))
	}
	// After a crash the same id finds the task that is already under way.
	sum := sha256.Sum256(fmt.Append(nil, e.SessionID, e.AgentID, task.Prompt))
	id, revision, dirty := fmt.Sprintf("%.40s-%x", e.AgentID, sum[:4]), "HEAD", len(earlier) == 0 && clone.Dirty(ctx)
	if len(earlier) > 0 {
		revision = earlier[len(earlier)-1].Revision
	}
	done, err := await(ctx, q, id, q.SubmitFrom(ctx, clone, revision, id, task))
	if err != nil {
		return nil, err
	}
	branch, err := q.Branch(ctx, clone, done)
	if err != nil {
		return nil, fmt.Errorf("task %s has %s, but its work was not fetched: %w", id, done.Status, err)
	}
	record := events.Event{Name: remoteEnded, Scope: e.Scope, Text: fmt.Sprintf("Task %s %s on %s", id, done.Status, done.Node), Data: sdk.JSON(turn{
		Task: id, Node: done.Node, Prompt: e.TaskDescription, Answer: cmp.Or(done.Result.Answer, done.Result.Error), Revision: cmp.Or(branch, done.Task.Commit),
	})}
	return ending(done, branch, dirty), host.Record(ctx, record)
}

func turns(ctx context.Context, host *sdk.Host, agent events.Ref) (all []turn, err error) {
	for e, err := range host.Journal(ctx, events.JournalRequest{Ref: agent, Names: []events.Name{remoteEnded}}) {
		var t turn
		if err == nil {
			err = wire.Unmarshal(e.Data, &t)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

// describe passes on what restricts the agent, and nothing that it is allowed.
func describe(ctx context.Context, host *sdk.Host, e *events.Event, earlier []turn) (queue.Task, error) {
	// The heading also keeps a prompt that starts with a slash from being a command.
	var prompt strings.Builder
	for _, t := range earlier {
		fmt.Fprintf(&prompt, "You were asked earlier:\n%s\n\nYou answered:\n%s\n\n", t.Prompt, t.Answer)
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

// await cancels the task unless it sees its end.
func await(ctx context.Context, q *queue.Queue, id string, submitted error) (e *queue.Entry, err error) {
	for err = submitted; err == nil; {
		waiting, cancel := context.WithTimeout(ctx, pickupLimit)
		e, err = q.Wait(waiting, id)
		cancel()
		if err == nil {
			return e, nil
		}
		if ctx.Err() == nil && waiting.Err() == context.DeadlineExceeded {
			if e, err = q.Get(ctx, id); err == nil && e.Status == queue.Queued {
				err = fmt.Errorf("no node took the task in %v", pickupLimit)
			}
		}
	}
	cancelling, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelLimit)
	defer cancel()
	_, _ = q.Cancel(cancelling, id) // without the hub, it runs to its end
	return nil, err
}

func ending(e *queue.Entry, branch string, dirty bool) *events.Ending {
	where := fmt.Sprintf("It ran on %s as task %s ($%.2f), from commit %s", cmp.Or(e.Node, "no node"), e.ID, e.Result.CostUSD, e.Task.Commit)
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
