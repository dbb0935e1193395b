package undo

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

// Beyond these, a report only counts files and a diff only names them.
const (
	maxListed    = 200
	maxDiffBytes = 1 << 20
)

// An outcome is what came of a command that changes files.
type outcome struct {
	preface   string
	made      []change
	conflicts []conflict
	failures  []string
}

// result has exit code 1 unless all was done.
func (o outcome) result(verb string) (result events.CommandResult) {
	var lines []string
	if o.preface != "" {
		lines = append(lines, o.preface)
	}
	if len(o.made) == 0 {
		lines = append(lines, "No file was changed.")
	} else {
		lines = append(lines, fmt.Sprintf("%s the changes to %s:", verb, prose.Count(len(o.made), "file")))
		lines = append(lines, listed(o.made, describe)...)
	}
	if len(o.conflicts) > 0 {
		lines = append(lines, prose.Count(len(o.conflicts), "conflict")+", left alone:")
		lines = append(lines, listed(o.conflicts, func(c conflict) string { return printable(c.name) + ": " + c.cause.Error() })...)
	}
	if slices.ContainsFunc(o.conflicts, func(c conflict) bool { return errors.Is(c.cause, errForeign) }) {
		lines = append(lines, "To take back what changed between tool calls too: /redo, then /undo all")
	}
	if len(o.conflicts)+len(o.failures) > 0 {
		result.ExitCode = 1
	}
	result.Output = strings.Join(append(lines, o.failures...), "\n")
	return result
}

func listed[T any](items []T, line func(T) string) (lines []string) {
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, "  "+line(item))
	}
	if len(items) > maxListed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(items)-maxListed))
	}
	return lines
}

func describe(c change) string {
	if c.After.Exists {
		return "restored " + printable(c.Name)
	}
	return "removed  " + printable(c.Name)
}

// printable quotes a name that would not stay on its line, or is not UTF-8.
func printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

// diff shows changes as a unified diff, and says which of them /undo would leave.
func (s *store) diff(root string, changes []change) string {
	var out strings.Builder
	for _, c := range changes {
		name := printable(c.Name)
		if _, err := check(filepath.Join(root, c.Name), c.reversed()); err != nil {
			fmt.Fprintf(&out, "# /undo would leave %s: %v\n", name, err)
		}
		if c.Before.Exists && c.After.Exists && c.Before.Mode != c.After.Mode {
			fmt.Fprintf(&out, "# %s: mode %v became %v\n", name, c.Before.Mode, c.After.Mode)
		}
		if c.Before.Sum != c.After.Sum {
			out.WriteString(s.diffOf(name, c, maxDiffBytes-out.Len()))
		}
	}
	return out.String()
}

func (s *store) diffOf(name string, c change, room int) string {
	labels, texts := [2]string{"/dev/null", "/dev/null"}, [2]string{}
	for i, side := range [2]state{c.Before, c.After} {
		if !side.Exists {
			continue
		}
		content, err := s.get(side.Sum)
		switch {
		case err != nil:
			return fmt.Sprintf("# %s changed: %v\n", name, err)
		case workfile.IsBinary(content):
			return fmt.Sprintf("# %s changed: it is binary\n", name)
		case len(content) > maxDiffBytes || room < 0:
			return fmt.Sprintf("# %s changed: it is too long to show\n", name)
		}
		labels[i], texts[i] = "ab"[i:i+1]+"/"+name, string(prose.EscapeBytes(content, `\x%02x`))
	}
	return cmp.Or(udiff.Unified(labels[0], labels[1], texts[0], texts[1]), fmt.Sprintf("--- %s\n+++ %s\n", labels[0], labels[1]))
}
