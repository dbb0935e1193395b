package permission

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
)

// Closed are the paths that a policy denies, each with all that is below it.
type Closed struct{ Unreadable, Unwritable []string }

func (c *Closed) add(more Closed) {
	c.Unreadable = append(c.Unreadable, more.Unreadable...)
	c.Unwritable = append(c.Unwritable, more.Unwritable...)
}

// A Survey turns deny rules into paths, for a sandbox that knows no globs. It
// reads a folder again only if that has changed. It is safe for concurrent use.
type Survey struct {
	mu      sync.Mutex
	h       hearing
	roles   []hearing         // h with each role's defaults
	folders map[string]folder // as of the last time
}

type folder struct {
	changed time.Time
	closed  Closed
	open    []string // the folders in it that are not closed
}

// Survey returns the survey for an agent that has the policy's roles and works in cwd.
func (j *Judge) Survey(cwd string) *Survey {
	s := &Survey{h: hearing{Judge: j, place: j.locate(cwd), denies: j.deny}}
	roles := j.policy.Roles
	if len(roles) == 0 {
		roles = []events.Role{{}}
	}
	for _, role := range roles {
		h := s.h
		h.defaults = j.defaultsFor(Subject{AgentType: role.Name, Defaults: role.Defaults})
		s.roles = append(s.roles, h)
	}
	return s
}

// Top returns the top of the agent's work tree.
func (s *Survey) Top() string { return cmp.Or(s.h.worktree, s.h.root) }

// Closed returns what is denied as of now. It fails if there is too much to search.
func (s *Survey) Closed() (closed Closed, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	depths := s.starts()
	seen := map[string]folder{}
	defer func() { s.folders = seen }()
	s.h.entries = 0
	for start, depth := range depths {
		if !s.judge(&closed, start) {
			s.search(&closed, seen, start, depth)
		}
		if s.h.entries > maxEntries {
			return closed, fmt.Errorf("a deny rule's glob has over %d files to search in %s: start it with a folder's name", maxEntries, start)
		}
	}
	return closed, nil
}

// starts returns the paths to judge, and how many levels to search below each.
func (s *Survey) starts() map[string]int {
	const anyDepth = 1 << 16
	depths := map[string]int{}
	for i := range s.roles {
		if s.roles[i].pathDenial(use{reads: true, writes: true}).Decision != "" {
			depths[s.Top()] = anyDepth
		}
	}
	for _, r := range s.h.denies {
		if !s.h.binds(r, use{reads: true, writes: true}) {
			continue
		}
		depth, bases := 0, r.bases
		switch {
		case r.spec == "":
			bases = []string{s.Top()}
		case strings.Contains(r.glob, "**"):
			depth = anyDepth
		case r.glob != "":
			depth = strings.Count(r.glob, "/") + 1
		}
		for _, base := range bases {
			depths[base] = max(depths[base], depth)
			if rest, ok := below(s.h.root, base); ok {
				twin := filepath.Join(s.Top(), rest)
				depths[twin] = max(depths[twin], depth)
			}
		}
	}
	return depths
}

// judge adds a path if it is denied, and reports whether that settles all below it.
func (s *Survey) judge(closed *Closed, path string) bool {
	names := s.h.realNames(target{real: path})
	denied := func(u use) bool {
		for i := range s.roles {
			if s.h.inProject(path) && s.roles[i].pathDefault(names, names, u).Decision == events.Deny {
				return true
			}
		}
		return find(s.h.denies, func(r *rule) bool { return s.h.binds(r, u) && r.covers(names) }) != nil
	}
	if denied(use{reads: true}) {
		closed.Unreadable = append(closed.Unreadable, follow("/", path))
		return true
	}
	within := func(dir string) bool { return inside(dir, path) }
	if denied(use{writes: true, approved: true}) && !slices.ContainsFunc(closed.Unwritable, within) {
		closed.Unwritable = append(closed.Unwritable, follow("/", path))
	}
	return false
}

func (s *Survey) search(closed *Closed, seen map[string]folder, dir string, depth int) {
	if depth == 0 || s.h.entries > maxEntries {
		return
	}
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return
	}
	f, known := s.folders[dir]
	if !known || !f.changed.Equal(info.ModTime()) {
		f = s.read(dir)
		// Clocks are coarse: a change just after this one may bear the same time.
		if time.Since(info.ModTime()) > 2*time.Second {
			f.changed = info.ModTime()
		}
	}
	seen[dir] = f
	closed.add(f.closed)
	for _, sub := range f.open {
		s.search(closed, seen, sub, depth-1)
	}
}

func (s *Survey) read(dir string) (f folder) {
	entries, _ := os.ReadDir(dir) // what cannot be read here is closed to a command too
	s.h.entries += len(entries)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !s.judge(&f.closed, path) && entry.IsDir() && entry.Name() != ".git" && path != "/proc" && path != "/sys" {
			f.open = append(f.open, path)
		}
	}
	return f
}
