package permission

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/internal/gitrun"
	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

const gitTimeout = 10 * time.Second

// hearGit judges the files that a git command names, and the tracked files whose
// content it may print.
func (h *hearing) hearGit(dir string, git *shell.Git, u use) {
	u.content = git.Content
	words := slices.Concat(git.Operands, git.Paths)
	if dir == shell.Unknown || slices.ContainsFunc(words, func(w shell.Word) bool { return !w.Known() }) {
		if git.Content {
			h.hearUnknown(u, false)
		}
		return
	}
	top, _ := findRepository(dir)
	if !git.Content && len(words) == 0 || top == "" && !git.Changes {
		return
	}
	var selected []string // pathspecs
	objects, revisions := 0, 0
	for i, word := range words {
		paths, _ := h.expand(dir, word)
		for _, path := range paths {
			t := h.target(dir, path)
			switch {
			case git.Changes && (top == "" || !inside(top, t.real)): // git diff compares any two paths
				for _, word := range words {
					h.hearWord(dir, shell.Path{Word: word, Use: shell.ReadLinked}, u, false)
				}
				return
			case i >= len(git.Operands) || !git.Dashes && exists(t.spelled):
				selected = append(selected, path)
				h.hearPath(t, u)
			case h.hearObject(top, dir, path, u) && git.Objects:
				objects++
			case path != "HEAD" || !git.Changes:
				revisions++
			}
		}
	}
	if git.Content && top != "" && (objects == 0 || revisions > 0 || len(selected) > 0) {
		h.hearTracked(top, dir, selected, git.Changes && revisions == 0, u)
	}
}

// hearObject judges what may be the path in REVISION:PATH, or one that is gone
// from the work tree. It reports whether the operand is plainly the first.
func (h *hearing) hearObject(top, dir, operand string, u use) bool {
	if !strings.Contains(operand, ":") {
		h.hearPath(h.target(dir, operand), u)
		return false
	}
	u.content = true
	for rest, more := operand, true; more; {
		if _, rest, more = strings.Cut(rest, ":"); more {
			from := top
			if strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") {
				from = dir
			}
			h.hearPath(h.target(from, "./"+rest), u)
		}
	}
	return !strings.ContainsAny(operand, "{}") && !strings.Contains(operand, ":/")
}

// hearTracked judges the tracked files that the pathspecs select: all of them,
// or those with uncommitted changes.
func (h *hearing) hearTracked(top, dir string, pathspecs []string, changed bool, u use) {
	// git must not run under settings that nobody has approved, such as those of
	// a repository that a confined command made.
	if !h.inProject(dir) || h.confined {
		h.hearUnknown(u, false)
		return
	}
	list, skip := []string{"ls-files", "-z", "--full-name"}, 0
	if changed {
		list, skip = []string{"status", "-z", "--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules"}, len("XY ")
	}
	if pathspecs == nil {
		pathspecs = []string{":/"}
	}
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	command := gitrun.Command(ctx, dir, slices.Concat(list, []string{"--"}, pathspecs)...)
	command.Env, command.WaitDelay = gitEnvironment(), time.Second
	out, err := command.Output()
	if err != nil {
		h.hearUnknown(u, false)
		return
	}
	u.doubtful, u.through = true, " (which git tracks)"
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if len(entry) > skip && !h.final {
			path := filepath.Join(top, entry[skip:])
			h.hearPath(target{spelled: path, real: path}, u)
		}
	}
}

// gitEnvironment is all that git needs, so that no key reaches a program of its.
func gitEnvironment() (env []string) {
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}
