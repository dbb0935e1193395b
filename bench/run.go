//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type round string

const (
	warmUp  round = "warm-up"
	counted round = "counted"
	memory  round = "memory"

	warmUpTurns = 10
)

type bench struct {
	options
	scratch  string
	haveTree bool
}

// An outcome is what one verified run measured.
type outcome struct {
	wall, toFirst, cpu, serverBusy time.Duration
	gaps                           []time.Duration
	peakKiB, deadCalls             int
	firstBytes, lastBytes          int
	compacted                      bool
}

// run plays one scenario to one agent. Its HOME lasts for all the rounds of
// the scenario; the repository is made afresh for each.
func (b *bench) run(ctx context.Context, a *agent, sc *scenario, kind round) (*outcome, error) {
	dir := filepath.Join(b.scratch, sc.name+"-"+a.name)
	repo := filepath.Join(dir, "repo")
	if sc.search {
		repo = filepath.Join(b.scratch, "tree")
	}
	turns := sc.turns
	if kind == warmUp {
		turns = min(turns, warmUpTurns)
	}
	p := sc.plan(a.tools, repo, turns)
	if err := b.prepare(repo, sc, p); err != nil {
		return nil, fmt.Errorf("set-up: %w", err)
	}
	s, o := newScript(a.tools, p), &outcome{}
	endKiB := 0
	if kind == memory {
		// An agent can be so quick that timed samples miss it altogether.
		s.atEnd = func() { endKiB = treePSS() }
	}
	url, stop, err := serve(s)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stop() }()

	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	l := a.launch(url, sc)
	cmd, err := b.command(ctx, a, dir, l)
	if err != nil {
		return nil, err
	}
	cmd.Dir = repo
	began, exit := measure(cmd, dir, kind == memory, o)

	s.mu.Lock()
	defer s.mu.Unlock()
	if b.keep {
		_ = writeFiles(dir, map[string]string{"first.json": string(s.first), "last.json": string(s.last)}) // kept only for a look
	}
	if ctx.Err() != nil {
		exit = fmt.Errorf("not finished after %v", o.wall.Round(time.Second))
	}
	if err := cmp.Or(s.err, exit, s.verdict(), checkWork(dir, repo, p)); err != nil {
		return nil, err
	}
	o.toFirst, o.gaps, o.serverBusy = s.firstAt.Sub(began), s.threads[0].gaps, s.busy
	o.firstBytes, o.lastBytes, o.compacted = len(s.first), len(s.last), s.compacted
	o.peakKiB = max(o.peakKiB, endKiB)
	return o, nil
}

func (b *bench) prepare(repo string, sc *scenario, p plan) error {
	if sc.search && b.haveTree {
		return nil
	}
	if err := os.RemoveAll(repo); err != nil {
		return err
	}
	if !sc.search {
		return makeRepo(repo, p.before)
	}
	err := makeTree(repo, b.tree)
	b.haveTree = err == nil
	syscall.Sync() // or the first agent pays for writing the copy out
	return err
}

// command inherits nothing from race's own environment.
func (b *bench) command(ctx context.Context, a *agent, dir string, l launch) (*exec.Cmd, error) {
	home, tmp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	if err := errors.Join(os.MkdirAll(home, 0o700), os.MkdirAll(tmp, 0o700), writeFiles(home, l.files)); err != nil {
		return nil, err
	}
	for to, from := range l.links {
		if err := linkAll(filepath.Join(home, to), filepath.Join(b.peers, from)); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, a.argv[0], slices.Concat(a.argv[1:], l.args)...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"HOME=" + home, "TMPDIR=" + tmp, "PATH=" + filepath.Join(b.peers, "conda/bin") + ":/usr/bin:/bin",
		"SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=dumb", "DO_NOT_TRACK=1",
	}, l.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return cmd, nil
}

// measure runs cmd with its output going to files in dir.
func measure(cmd *exec.Cmd, dir string, sample bool, o *outcome) (began time.Time, err error) {
	stdout, err1 := os.Create(filepath.Join(dir, "stdout"))
	stderr, err2 := os.Create(filepath.Join(dir, "stderr"))
	defer stdout.Close()
	defer stderr.Close()
	if err := cmp.Or(err1, err2); err != nil {
		return began, err
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	peak := func() int { return 0 }
	if sample {
		peak = watchPSS()
	}
	cpu, dead := childCPU(), deadCalls()
	began = time.Now()
	err = cmd.Run()
	o.wall = time.Since(began)
	o.peakKiB = peak()
	reap()
	o.cpu, o.deadCalls = childCPU()-cpu, deadCalls()-dead
	if err != nil {
		text, _ := os.ReadFile(stderr.Name())
		if text = bytes.TrimSpace(text); len(text) > 0 {
			err = fmt.Errorf("%w: %.80s", err, text[bytes.LastIndexByte(text, '\n')+1:])
		}
	}
	return began, err
}

func checkWork(dir, repo string, p plan) error {
	for name, want := range p.after {
		if got, _ := os.ReadFile(filepath.Join(repo, name)); string(got) != want {
			return fmt.Errorf("%s has the wrong bytes", name)
		}
	}
	if out, _ := os.ReadFile(filepath.Join(dir, "stdout")); !bytes.Contains(out, []byte(finalAnswer(0))) {
		return errors.New("the final answer was not printed")
	}
	return nil
}

// version asks the agent for its version, under the same switches as a run.
func (b *bench) version(ctx context.Context, a *agent) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	l := a.launch("http://127.0.0.1:1", scenarios[0])
	l.args = []string{"--version"}
	cmd, err := b.command(ctx, a, filepath.Join(b.scratch, "version-"+a.name), l)
	if err != nil {
		return "?"
	}
	cmd.WaitDelay = time.Second
	out, _ := cmd.CombinedOutput()
	reap()
	return cmp.Or(string(regexp.MustCompile(`\d+\.\d+\.\d+\S*`).Find(out)), "?")
}
