package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/gitrun"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// hint is the severity of advice on style, which is left out.
const hint = 4

// diagnoseChanged checks what git shows as uncommitted, and what the journals
// of the agent and its workers show as written, which may have been committed.
func (p *plugin) diagnoseChanged(ctx context.Context, call *sdk.Call) (events.ToolResult, error) {
	agents, err := call.Host.List(ctx, call.Ref)
	if err != nil {
		return events.ToolResult{}, err
	}
	changes, err := workers.Changed(ctx, call.Host, agents, call.Ref)
	if err != nil {
		return events.ToolResult{}, err
	}
	uncommitted, gitErr := uncommitted(ctx, call)
	paths := slices.Compact(slices.Sorted(slices.Values(append(changes.Files, uncommitted...))))
	access, err := judge(ctx, call, paths)
	if err != nil {
		return events.ToolResult{}, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.IsDir() || access[path] != readable
	})
	result := events.ToolResult{Text: "No file has changed, so none was checked."}
	if len(paths) > 0 {
		result, err = p.diagnose(ctx, call, paths)
	}
	if gitErr != nil {
		result.Text += "\nGit knows nothing of this folder, so only files that this session wrote count as changed."
	}
	return result, err
}

func uncommitted(ctx context.Context, call *sdk.Call) (paths []string, err error) {
	git := func(args ...string) (string, error) {
		return gitrun.Output(ctx, call.Cwd, append([]string{"-c", "safe.bareRepository=explicit"}, args...)...)
	}
	top, err := git("rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	status, err := git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	for entry := range strings.FieldsFuncSeq(status, func(r rune) bool { return r == 0 }) {
		paths = append(paths, workfile.Resolve(call, filepath.Join(strings.TrimSuffix(top, "\n"), entry[len("XY "):])))
	}
	return paths, err
}

// diagnose names every file that it could not check. If a server let it down, or
// it could check none, the call fails.
func (p *plugin) diagnose(ctx context.Context, call *sdk.Call, paths []string) (events.ToolResult, error) {
	groups := map[workspace][]string{}
	var unserved, failures, problems, notes []string
	for _, path := range paths {
		if w, err := p.workspaceOf(call, path); err == nil {
			groups[w] = append(groups[w], path)
		} else {
			unserved = append(unserved, path)
		}
	}
	var checked []string
	byFirstFile := func(a, b workspace) int { return strings.Compare(groups[a][0], groups[b][0]) }
	for _, w := range slices.SortedFunc(maps.Keys(groups), byFirstFile) {
		group := groups[w]
		var found map[string][]diagnostic
		err := p.pool.with(ctx, call, w, func(ctx context.Context, s *server) (err error) {
			found, err = s.diagnose(ctx, group)
			notes = append(notes, s.takeComplaint()...)
			return err
		})
		group = slices.DeleteFunc(group, func(path string) bool {
			diagnostics, ok := found[path]
			if ok {
				checked, problems = append(checked, path), append(problems, describe(show(call, path), diagnostics)...)
			}
			return ok
		})
		if len(group) > 0 {
			failures = append(failures, fmt.Sprintf("NOT CHECKED: %s: %v", showAll(call, group), err))
		}
	}
	if unserved != nil {
		line := fmt.Sprintf("NOT CHECKED: %s: %v", showAll(call, unserved), errNoLanguage)
		if checked == nil {
			failures = append(failures, line)
		} else {
			notes = append(notes, line)
		}
	}
	lines := slices.Concat(failures, notes)
	slices.Sort(checked)
	if problems != nil {
		lines = append(lines, fmt.Sprintf("%s in %s:", prose.Count(len(problems), "problem"), prose.Count(len(checked), "checked file")), fit(problems))
	} else if checked != nil {
		lines = append(lines, "No problems in "+showAll(call, checked)+".")
	}
	return events.ToolResult{Text: strings.Join(lines, "\n"), Error: strings.Join(failures, "\n")}, nil
}

// diagnose returns an entry for each file that the server answered for.
func (s *server) diagnose(ctx context.Context, paths []string) (map[string][]diagnostic, error) {
	docs, err := s.open(ctx, paths...)
	if err != nil {
		return nil, err
	}
	if s.pulls {
		return s.pull(ctx, docs)
	}
	finished, err := s.await(ctx, quiet, func() bool {
		return len(s.working) == 0 && !slices.ContainsFunc(paths, func(path string) bool {
			_, heard := s.published[path]
			return !heard
		})
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := maps.Clone(s.published)
	if finished {
		return found, nil
	}
	// A server that is still at work may yet find something in a file that looks clean.
	maps.DeleteFunc(found, func(_ string, list []diagnostic) bool { return len(list) == 0 && len(s.working) > 0 })
	return found, fmt.Errorf("%s did not report on it", s.name)
}

func (s *server) pull(ctx context.Context, docs []*document) (found map[string][]diagnostic, faults error) {
	found = map[string][]diagnostic{}
	for _, d := range docs {
		var report struct {
			Items []diagnostic `json:"items"`
		}
		if err := ask(ctx, s, "textDocument/diagnostic", d.params(nil), &report); err == nil {
			found[d.path] = report.Items
		} else if faults = errors.Join(faults, err); !s.alive() {
			break
		}
	}
	return found, faults
}

func (s *server) takeComplaint() (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.complaint != "" {
		lines, s.complaint = []string{s.name + " says: " + s.complaint}, ""
	}
	return lines
}

func describe(file string, diagnostics []diagnostic) (lines []string) {
	for _, d := range diagnostics {
		if d.Severity != hint {
			lines = append(lines, fmt.Sprintf("%s:%d:%d: %s: %s", file, d.Range.Start.Line+1, d.Range.Start.Character+1,
				nameOf(severities, max(d.Severity, 1)), prose.OneLine(d.Message)))
		}
	}
	return lines
}
