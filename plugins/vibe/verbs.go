package vibe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	maxRunning = 8

	defaultWaitSeconds = 300
	maxWaitSeconds     = 1800

	idProperty = `"worker_id":{"type":"string"}`
)

// arguments are those of all five verbs.
type arguments struct {
	Brief   string  `json:"brief"`
	Label   string  `json:"label"`
	Tier    string  `json:"tier"`
	ID      string  `json:"worker_id"`
	Message string  `json:"message"`
	Timeout float64 `json:"timeout_seconds"`
}

func (p *plugin) tools() []sdk.Tool {
	verb := func(name, description, required, properties string, run func(context.Context, *sdk.Call, arguments) (events.ToolResult, error)) sdk.Tool {
		return sdk.Tool{
			Name: name, Description: description, Filter: directing, TimeoutMs: events.NoTimeout,
			// So ids follow the order of the calls, and a wait finds the worker that its reply started.
			Ordered: name != "vibe_wait",
			Touches: events.Touches{Effect: events.EffectNone},
			Run:     sdk.Typed(`{"type":"object","required":[`+required+`],"properties":{`+properties+`}}`, run),
		}
	}
	return []sdk.Tool{
		verb("vibe_spawn", "Start a worker, and return its id at once. It sees only brief.", `"brief"`,
			`"brief":{"type":"string"},"label":{"type":"string"},"tier":{"type":"string","enum":["fast","good"]}`, p.spawn),
		verb("vibe_list", "List the workers, with the files that each really changed.", "", "", list),
		verb("vibe_send", "Give a finished worker another turn, with its context. Returns at once.", `"worker_id","message"`,
			idProperty+`,"message":{"type":"string"}`, p.send),
		verb("vibe_wait", "Wait until a worker ends, and return its report.", `"worker_id"`,
			idProperty+`,"timeout_seconds":{"type":"number"}`, wait),
		verb("vibe_kill", "Stop a worker. What it changed stays.", `"worker_id"`, idProperty, p.kill),
	}
}

func (p *plugin) spawn(ctx context.Context, call *sdk.Call, in arguments) (events.ToolResult, error) {
	if strings.TrimSpace(in.Brief) == "" {
		return events.ToolResult{}, events.Errorf(events.CodeInvalid, "the brief is empty")
	}
	d := p.directors.Of(call.Ref)
	d.mu.Lock()
	defer d.mu.Unlock()
	all, err := withRoom(ctx, call)
	if err != nil {
		return events.ToolResult{}, err
	}
	number, tier := 1, cmp.Or(in.Tier, "fast")
	for _, a := range all {
		if a.AgentID == fmt.Sprint("w", number) {
			number++
		}
	}
	worker, err := call.Host.Spawn(ctx, events.SpawnRequest{Ref: call.Ref, ToolUseID: call.ID, ID: fmt.Sprint("w", number), Task: events.Task{
		Prompt: in.Brief, Subject: firstLine(in.Label), Model: tier, Options: map[string]string{tierOption: tier},
	}})
	return events.ToolResult{Text: title(worker) + " — started"}, err
}

// withRoom returns the session's agents, if the director may run one more.
func withRoom(ctx context.Context, call *sdk.Call) ([]events.Agent, error) {
	all, err := call.Host.List(ctx, call.Ref)
	running := 0
	for _, a := range all {
		if a.Running && a.ParentID == call.AgentID && a.StandsFor == "" {
			running++
		}
	}
	if running >= maxRunning {
		return nil, events.Errorf(events.CodeLimit, "at most %d workers run at once: wait for one, or kill one", maxRunning)
	}
	return all, err
}

func (p *plugin) send(ctx context.Context, call *sdk.Call, in arguments) (events.ToolResult, error) {
	if strings.TrimSpace(in.Message) == "" {
		return events.ToolResult{}, events.Errorf(events.CodeInvalid, "the message is empty")
	}
	d := p.directors.Of(call.Ref)
	d.mu.Lock()
	defer d.mu.Unlock()
	worker, err := workers.Find(ctx, call.Host, call.Ref, in.ID)
	if err != nil {
		return events.ToolResult{}, err
	}
	if worker.Running {
		return events.ToolResult{}, events.Errorf(events.CodeConflict, "%s is still running: wait for it, or kill it", worker.AgentID)
	}
	if _, err := withRoom(ctx, call); err != nil {
		return events.ToolResult{}, err
	}
	_, err = call.Host.Send(ctx, events.SendRequest{Ref: worker.Ref, Text: in.Message})
	return events.ToolResult{Text: title(worker) + " — running again"}, err
}

func wait(ctx context.Context, call *sdk.Call, in arguments) (events.ToolResult, error) {
	worker, err := workers.Find(ctx, call.Host, call.Ref, in.ID)
	if err != nil {
		return events.ToolResult{}, err
	}
	seconds := min(cmp.Or(in.Timeout, defaultWaitSeconds), maxWaitSeconds)
	if worker, err = call.Host.Wait(ctx, events.WaitRequest{Ref: worker.Ref, TimeoutMs: max(1, int64(seconds*1000))}); err != nil {
		return events.ToolResult{}, err
	}
	if worker.Running {
		return sdk.Text(status(worker) + ". The wait is over, and the worker goes on.")
	}
	return events.ToolResult{Text: status(worker) + "\n" + worker.Report, Delivers: []string{worker.TaskID}}, nil
}

func (p *plugin) kill(ctx context.Context, call *sdk.Call, in arguments) (events.ToolResult, error) {
	worker, err := workers.Find(ctx, call.Host, call.Ref, in.ID)
	if err != nil {
		return events.ToolResult{}, err
	}
	d := p.directors.Of(call.Ref)
	d.mu.Lock()
	d.killed = append(d.killed, worker.TaskID)
	d.mu.Unlock()
	if err := call.Host.Stop(ctx, events.StopRequest{Ref: worker.Ref, Reason: "killed by the director"}); err != nil {
		return events.ToolResult{}, err
	}
	return wait(ctx, call, in)
}

func list(ctx context.Context, call *sdk.Call, _ arguments) (events.ToolResult, error) {
	all, err := call.Host.List(ctx, call.Ref)
	if err != nil {
		return events.ToolResult{}, err
	}
	var lines []string
	for _, w := range slices.DeleteFunc(slices.Clone(all), func(a events.Agent) bool { return a.ParentID != call.AgentID }) {
		changes, err := workers.Changed(ctx, call.Host, all, w.Ref)
		if err != nil {
			return events.ToolResult{}, err
		}
		lines = append(lines, status(w)+gist(w)+" | "+describe(changes, call.Cwd))
	}
	return sdk.Text(cmp.Or(strings.Join(lines, "\n"), "There are no workers yet."))
}
