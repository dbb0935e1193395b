package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	agentsSkills   = ".agents/skills"
	claudeSkills   = ".claude/skills"
	agentsCommands = ".agents/commands"
	claudeCommands = ".claude/commands"
	// maxDepth of folders ends a loop of links.
	maxDepth = 4
)

// An origin is where a file was found, and what follows from that.
type origin struct {
	path, name string
	skill      bool
	// first is the number that stands for the first argument: $0 or $1.
	first int
	// trusted files may approve tools and run commands.
	trusted bool
	// within is the real folder that the file's links may not leave, if it was found untrusted.
	within string
}

// A catalog is what the folders held at one moment.
type catalog struct {
	definitions []*definition // by name
	faults      []string      // a line for each file or folder that was passed over
}

// discover reads the commands and skills. Of two with one name, the first in the
// list of folders wins.
func discover(setup events.Setup, read func(origin) (*definition, error)) (c catalog) {
	passOver := func(err error) {
		c.faults = append(c.faults, fmt.Sprintf("A command or skill was passed over: %v", err))
	}
	var files []origin
	for _, folder := range folders(setup) {
		folder.walk(0, func(file origin, err error) {
			if err != nil {
				passOver(err)
			} else {
				files = append(files, file)
			}
		})
	}
	type result struct {
		*definition
		err error
	}
	results := parallel.Map(files, func(file origin) result {
		d, err := read(file)
		return result{d, err}
	})
	taken := map[string]bool{}
	for _, r := range results {
		if r.err != nil {
			passOver(r.err)
		} else if !taken[r.name] {
			taken[r.name], c.definitions = true, append(c.definitions, r.definition)
		}
	}
	slices.SortFunc(c.definitions, func(a, b *definition) int { return strings.Compare(a.name, b.name) })
	c.faults = slices.Compact(c.faults)
	return c
}

// folders returns the places to look in, strongest first.
func folders(setup events.Setup) (all []origin) {
	home, project := setup.UserHome, setup.Root
	for _, folder := range []struct{ base, dir string }{
		{project, agentsSkills}, {home, agentsSkills}, {home, claudeSkills}, {project, claudeSkills},
		{project, agentsCommands}, {home, agentsCommands}, {home, claudeCommands}, {project, claudeCommands},
	} {
		if folder.base == "" {
			continue
		}
		o := origin{
			path: filepath.Join(folder.base, folder.dir), skill: strings.HasSuffix(folder.dir, "skills"),
			trusted: setup.Trusted || folder.base == home,
		}
		if !o.trusted {
			o.within = permission.Resolve("/", "", folder.base)
		}
		if strings.HasPrefix(folder.dir, ".agents") {
			o.first = 1
		}
		all = append(all, o)
	}
	return all
}

// walk visits the files below a folder. A skill is named after its own folder,
// and a command after its path, as in git:commit.
func (o origin) walk(depth int, visit func(origin, error)) {
	entries, err := os.ReadDir(o.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		visit(o, err)
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }); o.skill && depth > 0 && i >= 0 {
		o.name, o.path = filepath.Base(o.path), filepath.Join(o.path, entries[i].Name())
		visit(o, nil)
		return
	}
	for _, e := range entries {
		child, extension := o, filepath.Ext(e.Name())
		child.path, child.name = filepath.Join(o.path, e.Name()), strings.TrimPrefix(o.name+":"+e.Name(), ":")
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case isFolder(child.path, e):
			if depth < maxDepth {
				child.walk(depth+1, visit)
			}
		case !o.skill && strings.EqualFold(extension, ".md") && !strings.EqualFold(e.Name(), "README.md"):
			child.name = strings.TrimSuffix(child.name, extension)
			visit(child, nil)
		}
	}
}

func isFolder(path string, e fs.DirEntry) bool {
	if e.Type()&fs.ModeSymlink == 0 {
		return e.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
