package search

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

const ignoreName = ".gitignore"

// A rule is one line of an ignore file.
type rule struct {
	glob string
	// suffix is the plain end of glob. It turns most names away at little cost.
	suffix                      string
	negated, dirsOnly, anchored bool
}

// ignores are the rules of one file, and those that it overrides. Nil ignores nothing.
type ignores struct {
	dir    string
	rules  []rule
	parent *ignores
}

// with adds the rules of file, which apply below dir. Like git, it passes over
// a file that it cannot read.
func (in *ignores) with(dir, file string) *ignores {
	text, _ := usertext.Read(file)
	var rules []rule
	for line := range strings.SplitSeq(text, "\n") {
		if r, ok := parseRule(line); ok {
			rules = append(rules, r)
		}
	}
	if len(rules) == 0 {
		return in
	}
	return &ignores{dir, rules, in}
}

// within returns the rules for the entries of dir.
func (in *ignores) within(dir string, entries []file, userHome string) *ignores {
	if slices.ContainsFunc(entries, func(f file) bool { return f.name() == ".git" }) {
		in = repositoryIgnores(dir, userHome)
	}
	if slices.ContainsFunc(entries, func(f file) bool { return f.name() == ignoreName && f.kind.IsRegular() }) {
		in = in.with(dir, filepath.Join(dir, ignoreName))
	}
	return in
}

func parseRule(line string) (r rule, ok bool) {
	glob := strings.TrimRight(line, " ")
	if strings.HasSuffix(glob, `\`) && glob != line {
		glob += " "
	}
	if strings.HasPrefix(glob, "#") {
		return r, false
	}
	glob, r.negated = strings.CutPrefix(glob, "!")
	glob, r.dirsOnly = strings.CutSuffix(glob, "/")
	r.anchored = strings.Contains(glob, "/")
	glob = strings.TrimPrefix(glob, "/")
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // for git that is all inside the folder, but not the folder
	}
	r.suffix = plainEnd(glob)
	r.glob = strings.ReplaceAll(strings.ReplaceAll(glob, "{", "[{]"), "}", "[}]")
	return r, glob != "" && doublestar.ValidatePattern(r.glob)
}

// plainEnd returns text with which every match of glob ends.
func plainEnd(glob string) string { return glob[strings.LastIndexAny(glob, `*?]}\/`)+1:] }

// has judges an entry whose folders are not ignored.
func (in *ignores) has(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for i := in; i != nil; i = i.parent {
		for _, r := range slices.Backward(i.rules) {
			if r.dirsOnly && !isDir || !strings.HasSuffix(name, r.suffix) {
				continue
			}
			subject := name
			if r.anchored {
				subject, _ = pathname.Below(i.dir, path)
			}
			if doublestar.MatchUnvalidated(r.glob, subject) {
				return !r.negated
			}
		}
	}
	return false
}

// repositoryIgnores are the rules that hold in all of the work tree at top: the
// user's, and those of info/exclude.
func repositoryIgnores(top, userHome string) *ignores {
	gitDir := filepath.Join(top, ".git")
	gitDir = pointedAt(gitDir, gitDir, "gitdir:")
	gitDir = pointedAt(gitDir, filepath.Join(gitDir, "commondir"), "")
	var none *ignores
	return none.with(top, filepath.Join(userHome, ".config/git/ignore")).with(top, filepath.Join(gitDir, "info/exclude"))
}

// pointedAt returns the folder that one of git's pointer files names, or else dir.
func pointedAt(dir, file, prefix string) string {
	text, err := usertext.Read(file)
	if err != nil {
		return dir
	}
	target := strings.TrimSpace(strings.TrimPrefix(text, prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// inheritedIgnores are the rules that dir gets from the folders above it, up to
// the top of its work tree. They do not bind a search that starts in a folder
// which they ignore, since that was asked for by name.
func inheritedIgnores(dir, userHome string) *ignores {
	above := []string{dir}
	for top := dir; ; above = append(above, top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			break
		} else if top == "/" {
			return nil
		}
		top = filepath.Dir(top)
	}
	var rules *ignores
	for i := len(above) - 1; i > 0; i-- {
		if i == len(above)-1 {
			rules = repositoryIgnores(above[i], userHome)
		}
		if rules = rules.with(above[i], filepath.Join(above[i], ignoreName)); rules.has(above[i-1], true) {
			return nil
		}
	}
	return rules
}
