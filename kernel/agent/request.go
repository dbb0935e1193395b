package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/history"
	"github.com/verboo-kernel/verboo/kernel/mask"
	"github.com/verboo-kernel/verboo/kernel/model"
)

const (
	// maxRounds bounds how often guards may have one request tried again.
	maxRounds = 12
	// leastOutput is asked for even when the window seems full: estimates lean high.
	leastOutput = 1024
)

// A request is one thing to ask a model: an agent's step, or a plugin's own question.
type request struct {
	purpose, plugin string // empty for a step
	model           string // empty for the agent's
	maxOutput       int
	// prompt is called with the mutex held, before the guards and again after
	// them, since they may rewrite the history.
	prompt func() (p events.Prompt, tokens int)
}

// askModel makes the request of a step.
func (t *task) askModel(ctx context.Context) (*events.Event, error) {
	return t.ask(ctx, request{prompt: func() (events.Prompt, int) {
		h := t.view()
		if all := h.Messages(); len(all) == 0 || all[len(all)-1].Role != events.User || len(h.Open()) > 0 {
			t.record(&events.Event{Name: events.MessageAdded, Source: "kernel", Message: events.UserText("Go on.")})
		}
		return events.Prompt{System: h.System, Messages: h.Messages()}, h.Tokens()
	}})
}

// Complete asks a model for a plugin.
func (a *Agent) Complete(ctx context.Context, r events.CompleteRequest) (events.Completed, error) {
	plugin := wire.Addressee(ctx)
	if r.Prompt == "" {
		return events.Completed{}, events.Errorf(events.CodeInvalid, "the prompt is empty")
	}
	reply, err := a.ask(ctx, request{
		purpose: cmp.Or(r.Purpose, plugin), plugin: plugin, model: r.Model, maxOutput: r.MaxOutput,
		prompt: func() (events.Prompt, int) {
			p := events.Prompt{System: &events.SystemPrompt{Sections: []events.Section{{Text: a.s.Mask.Text(r.System)}}}, WebSearch: r.WebSearch}
			asked := history.New()
			if r.History > 0 {
				h := a.view()
				p.System = cmp.Or(h.System, p.System)
				for _, m := range h.Messages()[:min(r.History, len(h.Messages()))] {
					asked.Apply(&events.Event{Name: events.MessageAdded, Message: m})
				}
			}
			asked.Apply(&events.Event{Name: events.MessageAdded, Message: events.UserText(a.s.Mask.Text(r.Prompt))})
			p.Messages = asked.Messages()
			return p, history.SystemTokens(p.System) + asked.Tokens()
		},
	})
	if err != nil {
		return events.Completed{}, err
	}
	return events.Completed{Text: reply.Message.Text(), StopReason: reply.StopReason, Usage: reply.Usage}, nil
}

// ask returns the ModelReplied event, with its message. Each round that passes
// the ModelRequest guards ends in ModelReplied or ModelFailed, with its RequestID.
func (a *Agent) ask(ctx context.Context, r request) (*events.Event, error) {
	s := a.s
	switched := false
	for round := 1; ; round++ {
		e, err := a.propose(ctx, r)
		if err != nil {
			return nil, err
		}
		var reply *events.Event
		admission := s.Consult(ctx, e)
		refused := admission.Decision == events.Deny
		if refused {
			err = refusal(admission)
		} else if reply, err = a.send(ctx, r, e); err == nil {
			return reply, nil
		}
		failed := failure(ctx, e, asError(err))
		a.note(failed)
		if refused && !switched { // a guard that chose the model may know another
			return nil, err
		}
		again := *failed
		verdict := s.Consult(ctx, &again)
		if verdict.Decision == events.Deny {
			return nil, refusal(verdict)
		}
		if !verdict.Retry || round == maxRounds || ctx.Err() != nil {
			if !refused {
				err = events.Errorf(failed.ErrorCode, "%s failed after %s: %v", e.Model, prose.Count(e.Attempt, "attempt"), err)
			}
			return nil, err
		}
		switched = verdict.Model != ""
		r.model = cmp.Or(verdict.Model, r.model)
		if r.purpose == "" && verdict.Model != "" {
			s.mu.Lock()
			a.task.model = verdict.Model
			s.mu.Unlock()
		}
	}
}

// propose returns the ModelRequest event that guards are asked about.
func (a *Agent) propose(ctx context.Context, r request) (*events.Event, error) {
	s := a.s
	m, err := a.findModel(r.model)
	if err != nil {
		return nil, err
	}
	if r.purpose == "" {
		a.prepare(ctx, m.ContextWindow)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, tokens := r.prompt()
	e := &events.Event{
		Name: events.ModelRequest, Scope: a.scope(), RequestID: newID(), Purpose: r.purpose, Plugin: r.plugin, Model: m.Name,
		ContextWindow: m.ContextWindow, ContextTokens: tokens, TokensLeft: m.ContextWindow - tokens,
		MaxOutput: min(cmp.Or(r.maxOutput, m.MaxOutput), m.MaxOutput),
	}
	if r.purpose == "" && !a.view().OldestResult().IsZero() {
		e.OldestResultAgeMs = time.Since(a.view().OldestResult()).Milliseconds()
	}
	return e, nil
}

// findModel resolves a name, or else the agent's model, with the window that it really has.
func (a *Agent) findModel(name string) (events.Model, error) {
	m, _, err := a.findAssumed(name)
	return m, err
}

// findAssumed is findModel that also returns the window that the model is said to have.
func (a *Agent) findAssumed(name string) (m events.Model, assumed int, err error) {
	s := a.s
	s.mu.Lock()
	name, sessionModel := cmp.Or(name, a.modelName()), s.model
	s.mu.Unlock()
	m, err = s.findModel(name, sessionModel)
	s.mu.Lock()
	defer s.mu.Unlock()
	assumed = m.ContextWindow
	m.ContextWindow = cmp.Or(s.windows[assumption{m.Name, assumed}], assumed)
	return m, assumed, err
}

// send makes the request that e describes, and keeps e up to date.
func (a *Agent) send(ctx context.Context, r request, e *events.Event) (*events.Event, error) {
	s := a.s
	m, assumed, err := a.findAssumed(e.Model)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	prompt, tokens := r.prompt()
	conversation := a.conversationWith(m, r.purpose == "")
	s.mu.Unlock()
	e.Model, e.ContextWindow, e.ContextTokens, e.TokensLeft = m.Name, m.ContextWindow, tokens, m.ContextWindow-tokens
	prompt.MaxOutput = min(e.MaxOutput, m.MaxOutput, max(e.TokensLeft, leastOutput))

	began, first := time.Now(), time.Duration(0)
	done, tries, err := s.Models.Send(ctx, model.Request{
		Model: m, Conversation: conversation, Prompt: prompt,
		Progress: func(d events.Delta) {
			first = cmp.Or(first, time.Since(began))
			if r.purpose == "" {
				a.stream(d)
			}
		},
		Unfinished: func(spent events.Usage) {
			a.note(&events.Event{Name: events.ModelReplied, Key: newID(), Purpose: "unfinished", Outcome: failedOrCancelled(ctx), Model: m.Name, Usage: spent})
		},
		Retrying: func(attempt int, err *events.Error, pause time.Duration) {
			retry := failure(ctx, e, err)
			retry.Attempt, retry.RetryInMs = attempt, max(pause.Milliseconds(), 1)
			retry.Text = fmt.Sprintf("%s: %s; trying again in %v (attempt %d of %d)",
				m.Name, clip.Line(err.Message, 200), pause.Round(100*time.Millisecond), attempt+1, m.Attempts)
			a.note(retry)
		},
	})
	e.Attempt, e.DurationMs = tries, millis(time.Since(began))

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if window := asError(err).ContextWindow; window > 0 {
			e.AssumedWindow, e.ContextWindow, e.TokensLeft = assumed, window, window-tokens
		}
		return nil, err
	}
	message := cmp.Or(done.Message, &events.Message{})
	if done.Usage.Tokens() == 0 { // a server that does not count must not look free
		done.Usage = events.Usage{InputTokens: tokens, OutputTokens: history.Tokens(message)}
		done.Usage.CostUSD = cmp.Or(m.Price, &events.Price{}).Cost(done.Usage)
	}
	reply := *e
	reply.ID, reply.Name, reply.FirstTokenMs, reply.StopReason, reply.Usage = "", events.ModelReplied, millis(first), done.StopReason, done.Usage
	reply.ContextTokens, reply.TokensLeft = done.Usage.Tokens(), 0
	if r.purpose != "" {
		recorded := reply
		a.record(&recorded)
		reply.Message = message
		return &reply, nil
	}
	reply.Message = a.adopt(message, m.Name)
	a.record(&reply)
	return &reply, nil
}

func (a *Agent) conversationWith(m events.Model, step bool) events.Conversation {
	if !step {
		return a.s.Models.Open(m)
	}
	if a.talksTo != m.Name {
		a.conversation, a.talksTo = a.s.Models.Open(m), m.Name
	}
	return a.conversation
}

// adopt readies a reply for the history, in which no two calls have one id.
func (a *Agent) adopt(m *events.Message, model string) *events.Message {
	m.Role, m.Model, m.Time = events.Assistant, model, time.Now().UTC()
	for i, b := range m.Blocks {
		repeated := slices.ContainsFunc(m.Blocks[:i], func(earlier events.Block) bool { return earlier.ID == b.ID })
		if b.Type == events.ToolUseBlock && (b.ID == "" || repeated || a.view().HasCall(b.ID)) {
			m.Blocks[i].ID = "call_" + newID()
		}
	}
	return m
}

func (a *Agent) stream(d events.Delta) {
	subject := events.DeltaSubject(a.s.id)
	if d.Text+d.Reasoning == "" || !a.s.Bus.Heard(subject) {
		return
	}
	d.AgentID = a.base.AgentID
	if data, err := mask.Encode(a.s.Mask, &d); err == nil {
		_ = a.s.Conn.Publish(subject, data) // deltas may be dropped
	}
}

func failure(ctx context.Context, request *events.Event, err *events.Error) *events.Event {
	e := *request
	e.ID, e.Name, e.Outcome, e.Error, e.ErrorCode = "", events.ModelFailed, failedOrCancelled(ctx), err.Message, err.Code
	return &e
}

func failedOrCancelled(ctx context.Context) events.Outcome {
	if ctx.Err() != nil {
		return events.Cancelled
	}
	return events.Failed
}
