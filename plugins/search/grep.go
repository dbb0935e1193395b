package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

type grepInput struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	Type       string `json:"type"`
	Mode       string `json:"output_mode"`
	IgnoreCase bool   `json:"-i"`
	Numbers    *bool  `json:"-n"`
	After      int    `json:"-A"`
	Before     int    `json:"-B"`
	Around     int    `json:"-C"`
	Limit      *int   `json:"head_limit"`
	Offset     int    `json:"offset"`
	Multiline  bool   `json:"multiline"`
}

// grep first finds the files that match, in parallel. Then it reads those again
// that the gate allows, in order, until the result is full.
func grep(ctx context.Context, call *sdk.Call, in grepInput) (events.ToolResult, error) {
	m, err := newMatcher(in.Pattern, in.IgnoreCase, in.Multiline)
	if err != nil {
		return events.ToolResult{}, err
	}
	cwd, root := workfile.Resolve(call, "."), workfile.Resolve(call, in.Path)
	out, err := newReport(in, m, cwd)
	if err != nil {
		return events.ToolResult{}, err
	}

	switch info, err := stat(root); {
	case err != nil:
		return events.ToolResult{}, err
	case info.Mode().IsRegular(): // the gate has judged this very file
		if err := out.add(ctx, root); err != nil {
			return events.ToolResult{}, fmt.Errorf("%s: %w", root, err)
		}
		return answer(out.text.String(), out.note())
	case !info.IsDir():
		return events.ToolResult{}, fmt.Errorf("%s is not a regular file; FIFOs, sockets and devices are refused", root)
	}

	w := &walk{root: root, userHome: call.Host.Setup.UserHome, depth: -1, content: m}
	fromCwd, _ := pathname.Below(cwd, root)
	globs := strings.ReplaceAll(in.Glob, root+"/", "./")
	if w.keep, err = fileFilter(globs, in.Type, fromCwd+"/"); err != nil {
		return events.ToolResult{}, err
	}
	if err := w.run(ctx); err != nil {
		return events.ToolResult{}, err
	}
	screen := newScreen(call, w)
	failed, err := out.addAll(ctx, screen.allowed(ctx, w.hits))
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return events.ToolResult{}, err
	}
	note := out.note()
	if w.searched == 0 {
		note = "No files to search: check path, glob and type. Files that git ignores are skipped."
	}
	return answer(out.text.String(), note, screen.note(ctx), unreadableNote(w.unreadable+failed))
}

// addAll counts the files that could no longer be read.
func (r *report) addAll(ctx context.Context, files iter.Seq2[file, error]) (failed int, err error) {
	for f, err := range files {
		if err != nil {
			return failed, err
		}
		if r.add(ctx, f.path) != nil {
			failed++
		}
		if r.full {
			break
		}
	}
	return failed, nil
}

// isIn reports whether a file is text that holds a match.
func (m *matcher) isIn(ctx context.Context, s *source, folder descriptor, name string) (bool, error) {
	count, err := m.count(ctx, s, folder, name, 1)
	if errors.Is(err, errBinary) {
		return false, nil
	}
	return count > 0, err
}

// count returns how many of a file's lines match, up to limit.
func (m *matcher) count(ctx context.Context, s *source, folder descriptor, name string, limit int) (count int, err error) {
	err = s.read(ctx, folder, name, m.multiline, func(block []byte) bool {
		for range m.lines(block) {
			count++
			if count == limit {
				return false
			}
		}
		return true
	})
	return count, err
}
