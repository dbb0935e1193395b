package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const maxGlobFiles = 400

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
}

func glob(ctx context.Context, call *sdk.Call, in globInput) (events.ToolResult, error) {
	judged := workfile.Resolve(call, in.Path)
	if info, err := stat(judged); err != nil {
		return events.ToolResult{}, err
	} else if !info.IsDir() {
		return events.ToolResult{}, fmt.Errorf("%s is not a folder", judged)
	}
	if in.Pattern == "" || !doublestar.ValidatePattern(in.Pattern) {
		return events.ToolResult{}, fmt.Errorf("%q is not a glob pattern; a plain [ or { needs a backslash", in.Pattern)
	}
	base, pattern := doublestar.SplitPattern(in.Pattern)
	root, err := startOf(ctx, call, judged, base)
	if err != nil {
		return events.ToolResult{}, err
	}

	w := &walk{root: root, userHome: call.Host.Setup.UserHome, depth: -1, keep: globMatcher(cmp.Or(pattern, "*"))}
	hint := "Files that git ignores are skipped."
	if !strings.Contains(pattern, "**") {
		w.depth, hint = strings.Count(pattern, "/"), "Only **/ reaches into all folders. "+hint
	}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		if err := w.run(ctx); err != nil {
			return events.ToolResult{}, err
		}
	}

	screen, cwd := newScreen(call, w), workfile.Resolve(call, ".")
	var out strings.Builder
	var shown int
	var note string
	for f, err := range screen.allowed(ctx, w.hits) {
		if err != nil {
			return events.ToolResult{}, err
		}
		if shown == maxGlobFiles || out.Len() > workfile.MaxResult {
			note = fmt.Sprintf("These are the first %d. Narrow the pattern or the path for the rest.", shown)
			break
		}
		name, _ := pathname.Below(cwd, f.path)
		out.WriteString(name + "\n")
		shown++
	}
	if shown == 0 {
		note = "No files found. " + hint
	}
	return answer(out.String(), note, screen.note(ctx), unreadableNote(w.unreadable))
}

// startOf returns the folder that the plain start of a pattern names. The gate
// has seen only the path argument, so a start outside of that goes to it now.
func startOf(ctx context.Context, call *sdk.Call, judged, base string) (string, error) {
	if !filepath.IsAbs(base) && base != "~" && !strings.HasPrefix(base, "~/") {
		base = judged + "/" + base
	}
	root := workfile.Resolve(call, base)
	if _, inside := pathname.Below(judged, root); inside {
		return root, nil
	}
	request := events.CheckRequest{Ref: call.Ref, Accesses: []events.Access{{Tool: call.Name, Reads: root}}, Ask: call.Plugin == ""}
	judgements, err := call.Host.Check(ctx, request)
	if err != nil {
		return "", err
	}
	if judgements[0].Decision != events.Allow {
		return "", fmt.Errorf("the pattern leads to %s, which may not be searched: %w", root, judgements[0].Refusal())
	}
	return root, nil
}

// globMatcher matches relative paths against a valid pattern. For the usual
// "**/name" it looks at the name alone.
func globMatcher(pattern string) func(relative string) bool {
	name, anywhere := strings.CutPrefix(pattern, "**/")
	anywhere = anywhere && !strings.Contains(name, "/")
	suffix := plainEnd(pattern)
	return func(relative string) bool {
		switch {
		case !strings.HasSuffix(relative, suffix):
			return false
		case anywhere:
			return doublestar.MatchUnvalidated(name, relative[strings.LastIndexByte(relative, '/')+1:])
		}
		return doublestar.MatchUnvalidated(pattern, relative)
	}
}

func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist", path)
	}
	return info, err
}

func unreadableNote(count int) string {
	if count == 0 {
		return ""
	}
	return prose.Count(count, "path") + " could not be read."
}
