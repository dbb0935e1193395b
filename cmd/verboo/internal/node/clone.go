package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/verboo-kernel/verboo/internal/gitrun"
	"github.com/verboo-kernel/verboo/internal/queue"
)

// withClone clones the repository and boots its kernel, if that has yet to be done,
// and calls use while nothing else fetches.
func (s *site) withClone(ctx context.Context, use func(queue.Clone) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kernel == nil {
		if err := s.clone(ctx); err != nil {
			return err
		}
		if err := s.boot(); err != nil {
			return fmt.Errorf("start in %s: %s", s.dir, err.Error()) // without its code, since the fault is not the task's
		}
		s.dropStale(ctx)
	}
	return use(queue.Clone(s.dir))
}

func (s *site) cloned() bool {
	_, err := os.Stat(s.dir)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *site) clone(ctx context.Context) error {
	if s.cloned() {
		return nil
	}
	partial := s.dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if _, err := gitrun.Output(ctx, filepath.Dir(s.dir), "clone", "--quiet", "--", s.remote, partial); err != nil {
		return err
	}
	return os.Rename(partial, s.dir)
}

// warm fetches the repository, starts its kernel and shell, and readies a
// worktree at the tip of the default branch, for the next task.
func (s *site) warm(ctx context.Context, r queue.Warming) {
	s.warming.Lock()
	defer s.warming.Unlock()
	if ctx.Err() != nil || !r.Clone && !s.cloned() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	if err := s.ready(ctx); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		s.node.Log(fmt.Sprintf("%s was not warmed: %v", s.queue.Name, err))
	}
}

func (s *site) ready(ctx context.Context) error {
	if err := s.withClone(ctx, func(clone queue.Clone) error { return clone.Fetch(ctx) }); err != nil {
		return err
	}
	if s.hasPlugin("shell") {
		_, _, _ = s.kernel.Host.Start(ctx, "shell") // a task would say what is wrong with it
	}
	tip := queue.Clone(s.dir).Commit(ctx, "origin/HEAD")
	if tip == "" {
		return errors.New("its remote has no default branch")
	}
	c := s.checkoutNamed(queue.NewID())
	if spare := s.spare.Swap(nil); spare != nil {
		c = *spare
	}
	if !c.Exists() || c.Head(ctx) != tip {
		if err := s.fill(ctx, c, tip); err != nil {
			return err
		}
	}
	s.spare.Store(&c)
	return nil
}
