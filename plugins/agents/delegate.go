package agents

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	agentTool       = "Agent"
	isolationOption = "isolation"
)

// isolations are the values of the isolation option. Another plugin serves each.
var isolations = []string{"worktree", "remote"}

// A request is a call of Agent. One of delegate_task is turned into it.
type request struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	Type        string `json:"subagent_type"`
	Model       string `json:"model"`
	Background  bool   `json:"run_in_background"`
	Isolation   string `json:"isolation"`
}

// A delegation takes aru's other arguments too, since agents' prompts name them.
type delegation struct {
	Task       string `json:"task"`
	Agent      string `json:"agent"`
	AgentName  string `json:"agent_name"`
	Context    string `json:"context"`
	TaskID     string `json:"task_id"`
	Worktree   string `json:"worktree"`
	Background bool   `json:"run_in_background"`
}

type message struct {
	To      string `json:"to"`
	Message string `json:"message"`
}

func (p *plugin) tools() []sdk.Tool {
	return []sdk.Tool{{
		Name: agentTool,
		Description: "Start a worker and return its report. It sees only prompt, so say all that it needs. Calls in one reply run at once. " +
			"subagent_type is one of delegate_task's agents. A background worker's report arrives by itself.",
		Touches:   events.Touches{Names: "subagent_type", Effect: events.EffectNone},
		TimeoutMs: events.NoTimeout,
		Run: sdk.Typed(`{"type":"object","required":["prompt"],"properties":{"description":{"type":"string"},"prompt":{"type":"string"},`+
			`"subagent_type":{"type":"string"},"model":{"type":"string"},"run_in_background":{"type":"boolean"},`+
			`"isolation":{"type":"string","enum":["`+strings.Join(isolations, `","`)+`"]}}}`, p.start),
	}, {
		Name:        "delegate_task",
		Description: "Agent, in short. The agents:" + p.catalog.roster(),
		Touches:     events.Touches{Names: "agent", Effect: events.EffectNone},
		TimeoutMs:   events.NoTimeout,
		Run:         sdk.Typed(`{"type":"object","required":["task"],"properties":{"task":{"type":"string"},"agent":{"type":"string"}}}`, p.delegate),
	}, {
		Name:        "SendMessage",
		Description: "Continue a worker of yours, by its id, and return its answer; or steer it if it is running.",
		Touches:     events.Touches{Effect: events.EffectNone},
		TimeoutMs:   events.NoTimeout,
		Run:         sdk.Typed(`{"type":"object","required":["to","message"],"properties":{"to":{"type":"string"},"message":{"type":"string"}}}`, p.send),
	}}
}

func (p *plugin) delegate(ctx context.Context, call *sdk.Call, in delegation) (events.ToolResult, error) {
	r := request{Prompt: strings.TrimSpace(in.Task + "\n\n" + in.Context), Type: cmp.Or(in.Agent, in.AgentName), Background: in.Background}
	if in.TaskID != "" {
		return p.send(ctx, call, message{To: in.TaskID, Message: r.Prompt})
	}
	if in.Worktree != "" {
		r.Isolation = "worktree"
	}
	return p.spawn(ctx, call, r, in.Agent)
}

func (p *plugin) start(ctx context.Context, call *sdk.Call, r request) (events.ToolResult, error) {
	return p.spawn(ctx, call, r, r.Type)
}

// spawn starts a worker. judged is the agent's name as the gate saw it.
func (p *plugin) spawn(ctx context.Context, call *sdk.Call, r request, judged string) (events.ToolResult, error) {
	if strings.TrimSpace(r.Prompt) == "" {
		return events.ToolResult{}, events.Errorf(events.CodeInvalid, "the worker's task is empty")
	}
	d, err := p.catalog.usable(cmp.Or(r.Type, workers.GeneralPurpose))
	if err != nil {
		return events.ToolResult{}, err
	}
	if err := checkOtherNames(ctx, call, d, judged); err != nil {
		return events.ToolResult{}, err
	}
	if r.Model == "inherit" {
		r.Model = ""
	}
	worker, err := call.Host.Spawn(ctx, events.SpawnRequest{Ref: call.Ref, ToolUseID: call.ID, Type: d.stem, Task: events.Task{
		Prompt: r.Prompt, Subject: prose.PlainLine(r.Description), Model: r.Model, Options: options(r.Isolation),
	}})
	switch {
	case err != nil:
		return events.ToolResult{}, err
	case r.Background:
		return inBackground(worker)
	}
	return p.collect(ctx, call, worker)
}

// checkOtherNames makes a rule such as Agent(reviewer) hold, whichever of the
// agent's names the model used, or none.
func checkOtherNames(ctx context.Context, call *sdk.Call, d *definition, judged string) error {
	check := events.CheckRequest{Ref: call.Ref, Ask: true}
	for _, name := range slices.Compact([]string{d.stem, d.name}) {
		if name != judged {
			check.Accesses = append(check.Accesses, events.Access{Tool: call.Name, Names: name, Effect: events.EffectNone})
		}
	}
	if check.Accesses == nil {
		return nil
	}
	judgements, err := call.Host.Check(ctx, check)
	for _, j := range judgements {
		if j.Decision != events.Allow {
			return j.Refusal()
		}
	}
	return err
}
