package undo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/wire"
)

const watchFile = "undo-open.gob"

// A watch is a turn that has begun to write. It is also on disk, so that a turn
// which a crash cut short can still be undone.
type watch struct {
	Turn    string
	Before  *snapshot
	Failure string // of the snapshot

	// fileTimes are the times at which files had last changed when a call named them.
	fileTimes map[string][]int64
	checking  map[string]int64 // when each of the checker's calls began
	checks    spans            // those that have ended
}

// begin opens a watch, whether or not the snapshot succeeds.
func (d *lockedSession) begin(ctx context.Context, e *events.Event) error {
	d.open = &watch{Turn: e.RootTaskID, fileTimes: map[string][]int64{}, checking: map[string]int64{}}
	root, err := d.root(ctx, e)
	if d.latest != nil && d.latest.Root != root {
		d.latest = nil
	}
	if err == nil {
		d.open.Before, err = d.take(ctx, root, d.latest, false)
	}
	if err != nil {
		d.open.Before, d.open.Failure = nil, err.Error()
	}
	if ctx.Err() != nil { // the call will not run, so the next one must try again
		d.open.Turn, d.open.Failure = "", ""
		return err
	}
	return cmp.Or(err, save(d.path(watchFile), d.open, writeWhole))
}

// root returns the work tree of the session's main agent. A worker's own
// worktree is left out: its changes count once they are merged.
func (d *lockedSession) root(ctx context.Context, e *events.Event) (string, error) {
	cwd := e.Cwd
	if e.Depth > 0 {
		agents, err := d.host.List(ctx, d.main)
		if err != nil {
			return "", err
		}
		cwd = agents[0].Cwd
	}
	cwd, err := filepath.EvalSymlinks(cwd)
	if err != nil {
		return "", err
	}
	project := d.host.Setup.Root
	_, inProject := pathname.Below(project, cwd)
	if _, inHome := pathname.Below(d.home, cwd); inProject && !inHome {
		return project, nil
	}
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if pathname.IsWorkTree(dir) {
			return dir, nil
		}
	}
	return cwd, nil
}

// noteFileTime notes when the file that a call names last changed. Otherwise the call
// would hide an edit that the user made earlier in the turn.
func (w *watch) noteFileTime(e *events.Event) {
	var input struct {
		Path string `json:"file_path"`
	}
	if w.Before == nil || wire.Unmarshal(e.ToolInput, &input) != nil || input.Path == "" {
		return
	}
	if !filepath.IsAbs(input.Path) {
		input.Path = filepath.Join(e.Cwd, input.Path)
	}
	path, _ := filepath.EvalSymlinks(input.Path)
	name, inside := pathname.Below(w.Before.Root, path)
	if now, err := stampOf(path); err == nil && inside {
		if was := w.Before.Files[name]; was == nil || was.Stamp != now {
			w.fileTimes[name] = append(w.fileTimes[name], now.Changed)
		}
	}
}

// finish closes the open watch, or one that a crash left, and adds its turn to
// the session's record.
func (d *lockedSession) finish(ctx context.Context) error {
	w := d.open
	d.open = nil
	if w == nil {
		w = &watch{}
		if err := load(d.path(watchFile), w); err != nil {
			return errors.Join(err, os.Remove(d.path(watchFile)))
		}
	}
	if w.Turn == "" {
		return nil
	}
	t, failure := turn{ID: w.Turn, Failure: w.Failure}, error(nil)
	if w.Before != nil {
		t.Root = w.Before.Root
		t.Changes, failure = d.compare(ctx, w)
		if ctx.Err() != nil {
			d.open = w // for the next try
			return ctx.Err()
		} else if failure != nil {
			t.Failure = failure.Error()
		}
	}
	if t.Failure != "" || len(t.Changes) > 0 {
		failure = errors.Join(failure, d.update(func(r *record) error { r.add(t); return nil }))
	}
	_ = os.Remove(d.path(watchFile)) // it is missing if the disk was full
	d.store.prune(maxStoreBytes)
	return failure
}

func (d *lockedSession) compare(ctx context.Context, w *watch) ([]change, error) {
	after, err := d.take(ctx, w.Before.Root, w.Before, true)
	if err != nil {
		return nil, err
	}
	d.latest = after
	changes, err := d.changes(ctx, w.Before, after)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	calls, err := d.writingCalls(ctx, w.Turn)
	calls = append(calls, w.checks...)
	for i, c := range changes {
		times := append(w.fileTimes[c.Name], changedAt(w.Before, c.Name))
		changes[i].Foreign = slices.ContainsFunc(times, func(t int64) bool { return !calls.cover(t) })
	}
	return changes, err
}

// changedAt returns when a path last changed. For a file that is gone, or that
// moved with a folder, it is the time of the nearest folder that shows a change.
func changedAt(since *snapshot, name string) int64 {
	for ; ; name = filepath.Dir(name) {
		now, err := stampOf(filepath.Join(since.Root, name))
		if err == nil && latest(now.Changed) >= since.Taken || name == "." {
			return now.Changed
		}
	}
}
