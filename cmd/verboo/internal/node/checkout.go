package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/exitcode"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/worktree"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

const (
	// A node that cannot reach git or the hub leaves the task for any node, after
	// a pause that doubles from a second: for about a quarter of an hour in all.
	maxSetbacks = 10
	gitLimit    = 30 * time.Minute
)

// runInCheckout runs a task in a worktree of its own, and stores the work as a bundle.
func (s *site) runInCheckout(ctx context.Context, e *queue.Entry) (result queue.Result) {
	if e.Task.Commit == "" {
		return failure(events.Errorf(events.CodeInvalid, "a task on a hub needs a commit"))
	}
	c, err := s.prepareCheckout(ctx, e)
	s.kept.Delete(e.Session)
	if err == nil {
		if result = s.attempt(ctx, e, c.Path); result.RetryAt.IsZero() && ctx.Err() == nil {
			result.Bundle, err = s.pack(ctx, e, c)
			result.Stays = err != nil
		}
	}
	if err != nil {
		result.ExitCode, result.Error = exitcode.Of(err), fmt.Sprintf("on %s: %v", s.node.Name, err)
		if result.ExitCode == exitcode.Failed && e.Attempt <= maxSetbacks {
			result.RetryAt = time.Now().Add(time.Second << (e.Attempt - 1))
		}
	}
	return result
}

// tidy removes the worktree of a task that will not go on in it.
func (s *site) tidy(e *queue.Entry, session string) {
	if s.remote == "" || s.booted() == nil {
		return
	}
	switch c, ok := s.checkoutOf(session); {
	case !ok:
	case !e.Status.Final() && e.Session == session:
		s.keep(e, c)
	default:
		s.remove(c)
	}
}

// keep holds a worktree for a task's next attempt, or until the task ends without one here.
func (s *site) keep(e *queue.Entry, c worktree.Checkout) {
	id, session := e.ID, e.Session
	s.kept.Store(session, &c)
	s.keeping.Go(func() {
		if _, err := s.queue.Wait(s.open, id); err == nil && s.kept.CompareAndDelete(session, &c) {
			s.remove(c)
		}
	})
}

func (s *site) remove(c worktree.Checkout) {
	if err := c.Remove(context.Background()); err != nil {
		s.node.Log(fmt.Sprintf("the worktree %s was not removed: %v", c.Path, err))
	}
}

func (s *site) checkoutNamed(name string) worktree.Checkout {
	return worktree.Checkout{
		Store: worktree.Store(filepath.Join(s.project.StateDir, "worktrees")), GitDir: filepath.Join(s.dir, ".git"),
		Path: filepath.Join(s.project.StateDir, "checkouts", name),
	}
}

// checkoutOf returns the worktree that a session was started in, if that is still there.
func (s *site) checkoutOf(session string) (c worktree.Checkout, ok bool) {
	_, _ = journal.Read(s.kernel.Store.Path(session, events.MainAgent), 0, func(first *events.Event) bool { // none is no fault
		c = s.checkoutNamed(filepath.Base(first.Cwd))
		return false
	})
	return c, c.Path != "" && c.Exists()
}

func (s *site) prepareCheckout(ctx context.Context, e *queue.Entry) (c worktree.Checkout, err error) {
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	if err := s.withClone(ctx, func(clone queue.Clone) error { return s.queue.Obtain(ctx, clone, e.Task) }); err != nil {
		return c, err
	}
	if e.Attempt > 1 {
		if c, ok := s.checkoutOf(e.Session); ok {
			return c, nil
		}
		// A journal cannot go on without its files.
		if err := s.kernel.Store.Delete(e.Session); err != nil {
			return c, err
		}
	}
	c = s.checkoutNamed(queue.NewID())
	if spare := s.spare.Swap(nil); spare != nil {
		if c = *spare; c.Head(ctx) == e.Task.Commit {
			return c, nil
		}
	}
	return c, s.fill(ctx, c, e.Task.Commit)
}

// fill leaves no worktree behind if it fails.
func (s *site) fill(ctx context.Context, c worktree.Checkout, commit string) error {
	err := c.MoveTo(ctx, commit, func() error {
		verdict, err := s.client.Consult(ctx, events.Event{Name: worktree.PreparePoint, Scope: events.Scope{Cwd: c.Path}})
		if err == nil && verdict.Decision == events.Deny {
			return errors.New(verdict.Reason)
		}
		return err
	})
	if err != nil {
		s.remove(c)
	}
	return err
}

func (s *site) pack(ctx context.Context, e *queue.Entry, c worktree.Checkout) (string, error) {
	tip, err := c.Commit(ctx, "verboo@"+s.node.Name, clip.Line(e.Task.Prompt, 70)+"\n\nTask: "+e.ID)
	if err != nil || tip == e.Task.Commit {
		return "", err
	}
	return s.queue.Pack(ctx, queue.Clone(s.dir), e.ID, tip, e.Task.Commit)
}

// dropStale removes what an earlier run left, apart from the worktrees of tasks that may go on here.
func (s *site) dropStale(ctx context.Context) {
	left, _ := filepath.Glob(s.checkoutNamed("*").Path)
	if len(left) == 0 {
		return
	}
	tasks, err := s.queue.List(ctx)
	if err != nil {
		return // the next start tries again
	}
	needed := map[string]bool{}
	for _, e := range tasks {
		if e.Status.Final() || e.Node != s.node.Name {
			continue
		}
		if c, ok := s.checkoutOf(e.Session); ok {
			needed[c.Path] = true
			s.keep(e, c)
		}
	}
	for _, path := range left {
		if name := filepath.Base(path); !needed[path] && !strings.Contains(name, ".") {
			s.remove(s.checkoutNamed(name))
		}
	}
}
