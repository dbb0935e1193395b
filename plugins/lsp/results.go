package lsp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// An access is how much of a file a result may show.
type access int

const (
	hidden access = iota
	nameOnly
	readable
)

// judge asks the gate what Read could do with each path. Of a file that merely
// lies outside the project, such as a library's, a result may give the name.
func judge(ctx context.Context, call *sdk.Call, paths []string) (map[string]access, error) {
	check := events.CheckRequest{Ref: call.Ref}
	for _, path := range paths {
		check.Accesses = append(check.Accesses, events.Access{Tool: "Read", Reads: path})
	}
	judgements, err := call.Host.Check(ctx, check)
	if err != nil {
		return nil, fmt.Errorf("check which files may be read: %w", err)
	}
	all := map[string]access{}
	for i, j := range judgements {
		if j.Decision == events.Allow {
			all[paths[i]] = readable
		} else if j.Decision == events.Ask && !j.Firm {
			all[paths[i]] = nameOnly
		}
	}
	return all, nil
}

// A hit is a line that a search found.
type hit struct {
	path string
	line int
	text string
}

// showHits lists hits in order. It does not even count those in hidden files, or
// a row of searches could spell out a secret.
func showHits(ctx context.Context, call *sdk.Call, hits []hit, textOf func(hit) string) (string, error) {
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line) })
	var paths, lines []string
	for _, h := range hits {
		paths = append(paths, h.path)
	}
	allowed, err := judge(ctx, call, slices.Compact(paths))
	for _, h := range slices.Compact(hits) {
		switch place := fmt.Sprintf("%s:%d", show(call, h.path), h.line); allowed[h.path] {
		case readable:
			lines = append(lines, place+": "+clipLine(textOf(h)))
		case nameOnly:
			lines = append(lines, place)
		}
	}
	return fit(lines), err
}

// fit joins as many lines as a result holds, and counts the rest.
func fit(lines []string) string {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > workfile.MaxResult {
			return fmt.Sprintf("%s\n[%s more]", strings.Join(lines[:i], "\n"), prose.Count(len(lines)-i, "line"))
		}
	}
	return strings.Join(lines, "\n")
}

func clipLine(text string) string {
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if cut := clip.Cut(line, 240); more || cut != line {
		return strings.TrimSpace(cut) + " …"
	}
	return line
}

func show(call *sdk.Call, path string) string {
	name, _ := pathname.Below(call.Cwd, path)
	return name
}

func showAll(call *sdk.Call, paths []string) string {
	const named = 20
	var names []string
	for _, path := range paths[:min(len(paths), named)] {
		names = append(names, show(call, path))
	}
	if len(paths) > named {
		names = append(names, fmt.Sprint(len(paths)-named, " more"))
	}
	return strings.Join(names, ", ")
}
