package node

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/kernel/journal"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

const (
	// retryRecovery has the rules look at the session's failure again.
	retryRecovery = "/rules retry"
	closeLimit    = 20 * time.Second
)

func (s *site) run(ctx context.Context, e *queue.Entry) queue.Result {
	if s.remote != "" {
		return s.runInCheckout(ctx, e)
	}
	return s.attempt(ctx, e, s.dir)
}

func failure(err error) queue.Result {
	return queue.Result{ExitCode: exitcode.Of(err), Error: err.Error()}
}

// attempt runs a task's session in a folder, from where its journal ends.
func (s *site) attempt(ctx context.Context, e *queue.Entry, dir string) queue.Result {
	open, err := s.request(e, dir)
	if err != nil {
		return failure(err)
	}
	info, err := os.Stat(s.kernel.Store.Path(e.Session, events.MainAgent))
	open.Resume = err == nil && info.Size() > 0
	// An open that was given up on half-way would leave a session that nobody closes.
	main, err := sdk.Request(context.WithoutCancel(ctx), s.client, events.OpenSession, open)
	if err != nil {
		return failure(err)
	}
	var end headless.Ending
	if err = s.vet(ctx, e, main.Ref); err == nil {
		end, err = s.work(ctx, e, main)
	}
	err = cmp.Or(err, headless.Leave(ctx, s.client, main.Ref))
	if ctx.Err() != nil {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeLimit)
		defer cancel()
		_, _ = sdk.Request(closing, s.client, events.CloseSession, main.Ref) // the kernel's end closes it otherwise
	}
	t := s.tally(e.Session)
	result := queue.Result{Usage: t.usage}
	if result.Answer, result.ExitCode, err = end.Judge(err, t.unapproved != ""); err != nil {
		result.Error = err.Error()
	} else if result.ExitCode == exitcode.Unapproved {
		result.Error = t.unapproved
	}
	// A time that the task has already waited for is no new request.
	if result.ExitCode == exitcode.Failed && end.Result != nil && end.Result.AgentID == events.MainAgent && !t.retryAt.Equal(e.Result.RetryAt) {
		result.RetryAt, result.Stays = t.retryAt, !t.retryAt.IsZero()
	}
	return result
}

// work takes the session from whatever state it is in to the task's end.
func (s *site) work(ctx context.Context, e *queue.Entry, main events.Agent) (headless.Ending, error) {
	c := s.client
	if main.TaskID == "" {
		return headless.Work(ctx, c, main.Ref, e.Task.Prompt)
	}
	main, err := c.Wait(ctx, events.WaitRequest{Ref: main.Ref})
	if err != nil {
		return headless.Ending{}, err
	}
	if last := main.Result; last.Outcome == events.Unknown {
		history, err := c.History(ctx, events.HistoryRequest{Ref: last.Ref, Limit: 1, Outline: true})
		if err != nil {
			return headless.Ending{}, err
		}
		prompt := ""
		if history.Total == 0 { // the crash came before the prompt was stored
			prompt = last.TaskDescription
		}
		return headless.Work(ctx, c, last.Ref, prompt)
	}
	if main.Result.AgentID == events.MainAgent && !s.tally(e.Session).retryAt.IsZero() {
		if _, err = headless.Work(ctx, c, main.Ref, retryRecovery); err != nil {
			s.node.Log("task " + e.ID + " gets no recovery: " + err.Error())
		}
		main, err = c.Wait(ctx, events.WaitRequest{Ref: main.Ref})
	}
	return headless.Ending{Result: main.Result}, err
}

// A tally is what a session's journals say, over all attempts.
type tally struct {
	usage      events.Usage
	unapproved string    // the first refusal for want of an approval
	retryAt    time.Time // when the rules can give the recovery that they last held back
}

func (s *site) tally(session string) (t tally) {
	store := s.kernel.Store
	workers, _ := store.Workers(session) // what cannot be read has failed the task already
	for _, agent := range append(workers, events.MainAgent) {
		_, _ = journal.Read(store.Path(session, agent), 0, func(e *events.Event) bool {
			switch {
			case e.Name == events.ModelReplied:
				t.usage = t.usage.Plus(e.Usage)
			case e.LackedApproval():
				t.unapproved = cmp.Or(t.unapproved, e.Error)
			case agent != events.MainAgent:
			case e.Name == chain.Settled && e.RetryInMs > 0:
				t.retryAt = e.Time.Add(time.Duration(e.RetryInMs) * time.Millisecond)
			case e.Name == chain.Settled, e.Name == events.TaskStarted:
				t.retryAt = time.Time{}
			}
			return true
		})
	}
	return t
}
