package agent

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// queue leaves a message in the inbox, unless its key has been there before.
func (a *Agent) queue(key, source string, m *events.Message) {
	if !a.keys[key] {
		a.record(&events.Event{Name: events.MessageQueued, Key: key, Source: source, Message: m})
		a.s.changed.Broadcast()
	}
}

// takeInbox moves the inbox, and then prompt if there is one, into the history.
// One event does both, so that a crash neither loses nor repeats a message.
func (t *task) takeInbox(prompt *events.Message) {
	added := &events.Event{Name: events.MessageAdded, Message: &events.Message{Role: events.User, Time: time.Now().UTC()}}
	for _, queued := range t.inbox {
		for _, b := range queued.Message.Blocks {
			b.Source = queued.Source
			if queued.Key == t.promptKey {
				b.Source, added.Message.TaskID = "", t.scope.TaskID
			}
			added.Message.Blocks = append(added.Message.Blocks, b)
		}
		added.Delivers = append(added.Delivers, queued.Key)
	}
	if prompt != nil && len(prompt.Blocks) > 0 {
		added.Message.Blocks, added.Message.TaskID = append(added.Message.Blocks, prompt.Blocks...), t.scope.TaskID
	}
	t.view()
	if len(added.Message.Blocks) > 0 {
		t.record(added)
	}
}

func promptOf(work events.Task) *events.Message {
	m := withText(&events.Message{Role: events.User}, work.Prompt)
	if len(work.Images) > 0 {
		m.Blocks = append(m.Blocks, events.Block{Type: events.ImageBlock, Images: work.Images})
	}
	return m
}

func withText(m *events.Message, text string) *events.Message {
	if strings.TrimSpace(text) != "" {
		m.Blocks = append(m.Blocks, events.Block{Type: events.TextBlock, Text: text})
	}
	return m
}

// Submit takes what the user typed.
func (a *Agent) Submit(ctx context.Context, r events.SubmitRequest) (done events.Submitted, err error) {
	s, work := a.s, events.Task{Prompt: r.Text}
	if name, text, ok := SlashCommand(r.Text); ok {
		if !s.Host.Offers().HasSlash(name) {
			s.Consult(ctx, &events.Event{Name: events.CommandUnknown, Scope: a.Scope(), Prompt: r.Text})
		}
		result, err := s.Host.Offers().Run(ctx, events.CommandCall{Scope: a.Scope(), Name: name, Text: text, Args: strings.Fields(text)})
		done = events.Submitted{Output: s.Mask.Text(result.Output), ExitCode: result.ExitCode}
		if err != nil || result.Task == nil {
			return done, err
		}
		work = *result.Task
	}
	work.Images = append(work.Images, r.Images...)

	m, err := a.findModel("")
	if err != nil && !s.opened.Interactive {
		return done, err
	}
	state := a.State()
	submitted := &events.Event{
		Name: events.UserPromptSubmit, Scope: state.Scope, Prompt: work.Prompt,
		ContextTokens: state.ContextTokens, ContextWindow: m.ContextWindow,
	}
	submitted.AddOptions(work.Options)
	verdict := s.Consult(ctx, submitted)
	if verdict.Decision == events.Deny {
		return done, refusal(verdict)
	}
	work.Prompt, work.Role, work.Model = submitted.Prompt, cmp.Or(verdict.Role, work.Role), cmp.Or(verdict.Model, work.Model)
	prompt := withText(promptOf(work), verdict.Context)

	s.mu.Lock()
	defer s.mu.Unlock()
	plain := work.Role == nil && work.Model == "" && len(work.Options) == 0
	if err := a.awaitTurn(ctx, plain); err != nil {
		return done, err
	}
	steers := a.busy()
	if a.task == nil && len(prompt.Blocks) == 0 {
		return done, events.Errorf(events.CodeInvalid, "the prompt is empty")
	}
	if !steers {
		a.newTask(work, a.root())
	}
	submitted.Scope = a.scope()
	a.record(submitted)
	if !steers {
		a.task.start(prompt)
	} else if len(prompt.Blocks) > 0 {
		a.queue(submitted.ID, events.FromUser, prompt)
	}
	done.TaskID = a.task.scope.TaskID
	return done, nil
}

// SlashCommand splits "/name text". A path is no command.
func SlashCommand(input string) (name, text string, ok bool) {
	input = strings.TrimSpace(input)
	first := input
	if i := strings.IndexFunc(input, unicode.IsSpace); i >= 0 {
		first, text = input[:i], strings.TrimSpace(input[i:])
	}
	name, ok = strings.CutPrefix(first, "/")
	if !ok || name == "" || strings.Contains(name, "/") {
		return "", "", false
	}
	return name, text, true
}

// awaitTurn returns once the agent is idle and may start a task or, with steer,
// is running and still takes messages.
func (a *Agent) awaitTurn(ctx context.Context, steer bool) error {
	if err := a.s.until(ctx, func() bool { return !a.busy() || steer && !a.task.ending && !a.task.stopped }); err != nil || a.busy() {
		return err
	}
	return a.s.admit(a.s.find(a.base.ParentID))
}

// Send steers a running agent, or gives an idle one a new task.
func (a *Agent) Send(ctx context.Context, r events.SendRequest) (events.Agent, error) {
	if strings.TrimSpace(r.Text) == "" {
		return events.Agent{}, events.Errorf(events.CodeInvalid, "the message is empty")
	}
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	if !r.Quiet && !a.keys[r.Key] {
		if err := a.awaitTurn(ctx, true); err != nil {
			return events.Agent{}, err
		}
	}
	starts := !r.Quiet && !a.keys[r.Key] && !a.busy()
	key := cmp.Or(r.Key, newID())
	if starts {
		a.newTask(events.Task{Prompt: r.Text}, a.root()).promptKey = key
	}
	a.queue(key, wire.Addressee(ctx), events.UserText(r.Text))
	if starts {
		a.task.start(&events.Message{})
	}
	return a.state(), nil
}
