package permission

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// maxEntries is how many files are looked at for one call. Beyond that, what
// the call reaches counts as unknown.
const maxEntries = 300_000

// hearPaths judges every path that a command can reach. If it is approved, only
// a restriction can object. With anyCommand, which says that every command is
// allowed, an unknown path needs no approval either.
func (h *hearing) hearPaths(c *shell.Command, approved, anyCommand bool) {
	if h.bypass && !h.readOnly && !h.restrictsPaths(use{reads: true, writes: true}) {
		return
	}
	for _, dir := range c.Dirs {
		if strings.Contains(dir, shell.Unknown) {
			dir = shell.Unknown
		} else {
			dir = h.target(h.dir, dir).real
		}
		for _, p := range c.Paths {
			h.hearWord(dir, p, useOf(p.Use, approved), anyCommand)
		}
		if c.Git != nil {
			h.hearGit(dir, c.Git, useOf(shell.Read, approved))
		}
	}
}

func useOf(kind shell.Use, approved bool) use {
	writes := kind >= shell.Write
	return use{reads: !writes, writes: writes, content: !writes && kind != shell.List, approved: approved || kind == shell.Mention}
}

// hearWord judges the paths that one argument stands for in dir.
func (h *hearing) hearWord(dir string, p shell.Path, u use, anyCommand bool) {
	var paths []string
	known := p.Known() && (dir != shell.Unknown || shell.IsAbs(p.Text))
	if known {
		paths, known = h.expand(dir, p.Word)
	}
	for _, path := range paths {
		t := h.target(dir, path)
		// What /proc/self holds depends on who looks.
		known = known && !strings.HasPrefix(t.spelled, "/proc/self/") && !strings.HasPrefix(t.spelled, "/proc/thread-self/")
		if p.Use == shell.Mention && !exists(t.spelled) && !exists(t.real) || h.denial != "" {
			continue
		}
		h.hearPath(t, u)
		if p.Use == shell.Erase && inside(t.real, h.root) {
			h.hearPath(h.target(h.root, ".git"), u)
		}
		if p.Use == shell.ReadTree || p.Use == shell.ReadLinked || p.Use == shell.Erase && h.restrictsPaths(u) {
			inner := u
			inner.through = " (inside " + path + ")"
			known = h.hearTree(t, p, inner, map[string]bool{}) && known
		}
	}
	secret := (u.content || u.writes) && HasSecretName(p.Text) && !h.spelledOut
	if !known && secret {
		h.wantSecret(u.verb()+p.Text, h.exactRule(), h.confined)
	}
	if !known && p.Use != shell.Mention {
		h.hearUnknown(u, anyCommand)
	}
}

// hearUnknown judges a use of what may be any path at all.
func (h *hearing) hearUnknown(u use, anyCommand bool) {
	what := u.verb() + "a path that is not known before `" + h.Runs + "` runs"
	if u.writes && h.readOnly {
		h.mustNotWrite(what)
	}
	binds := func(r *rule) bool { return h.binds(r, u) }
	if h.confined { // the sandbox closes what is denied, but it cannot ask
		if r := find(h.ask, binds); r != nil {
			h.insist(r.String() + mayApply(what))
		}
		return
	}
	h.restrict(what, func(r *rule) bool { return r.spec == "" && binds(r) })
	h.suspect(what, binds)
	h.suspectDefault(h.pathDenial(u), what)
	if !h.approved && !anyCommand {
		h.want(needs(what), h.exactRule(), false)
	}
}

// hearTree judges all that is below a folder, and reports whether it got through.
func (h *hearing) hearTree(dir target, p shell.Path, u use, seen map[string]bool) bool {
	if seen[dir.real] || strings.HasSuffix(dir.real, "/.git/objects") {
		return true
	}
	seen[dir.real] = true
	entries, _ := os.ReadDir(dir.real) // what cannot be read here is closed to the command too
	if h.entries += len(entries); h.entries > maxEntries {
		return false
	}
	for _, entry := range entries {
		if h.denial != "" || h.final && len(h.denies) == 0 {
			break
		}
		t := target{spelled: filepath.Join(dir.spelled, entry.Name()), real: filepath.Join(dir.real, entry.Name())}
		isDir := entry.IsDir()
		if entry.Type()&os.ModeSymlink != 0 {
			if p.Use != shell.ReadLinked {
				continue
			}
			t.real = follow(dir.real, entry.Name())
			info, err := os.Stat(t.real)
			isDir = err == nil && info.IsDir()
		}
		selected := func(glob string) bool { return doublestar.MatchUnvalidated(glob, entry.Name()) }
		switch {
		case isDir && !h.hearTree(t, p, u, seen):
			return false
		case !isDir && (p.Only == nil || slices.ContainsFunc(p.Only, selected)):
			h.hearPath(t, u)
		}
	}
	return true
}

// expand returns the paths that the shell may make of a word in dir, and whether
// those are all. It errs towards too many.
func (h *hearing) expand(dir string, word shell.Word) (paths []string, all bool) {
	if word.Glob == "" {
		return []string{word.Text}, true
	}
	paths = []string{""}
	texts := strings.Split(word.Text, "/")
	for i, glob := range strings.Split(word.Glob, "/") {
		if open, end := strings.Index(glob, "["), strings.LastIndex(glob, "]"); open >= 0 {
			// Sets differ between shells and locales, so each may be anything.
			glob = strings.TrimRight(glob[:open], `\`) + "*" + glob[max(end, open)+1:]
		}
		var next []string
		for _, parent := range paths {
			if i > 0 {
				parent += "/"
			}
			for _, name := range h.matches(absolute(dir, h.userHome, parent), glob, texts[i]) {
				next = append(next, parent+name)
			}
			if h.entries > maxEntries {
				return nil, false
			}
		}
		paths = next
	}
	return append(paths, word.Text), true
}

// matches returns the names in a folder for one part of a glob.
func (h *hearing) matches(dir, glob, text string) (names []string) {
	if !strings.ContainsAny(glob, "*?") {
		return []string{text}
	}
	entries, _ := os.ReadDir(dir)
	h.entries += len(entries)
	names = []string{".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	// In the C locale, "?" is a byte and not a character.
	loose := strings.ReplaceAll(glob, "?", "*")
	return slices.DeleteFunc(names, func(name string) bool {
		pattern := glob
		if len(name) != len([]rune(name)) {
			pattern = loose
		}
		matched, err := path.Match(pattern, name)
		return name[0] == '.' && text[0] != '.' || !matched && err == nil
	})
}
