package instructions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const maxHops = 4

// given is what an agent has been given, so that nothing comes twice.
type given struct {
	paths    map[string]bool // real paths of files and folders
	contents map[[sha256.Size]byte]bool
}

func newGiven() *given {
	return &given{paths: map[string]bool{}, contents: map[[sha256.Size]byte]bool{}}
}

// An origin says how far a file, and all that it leads to, is trusted.
type origin int

const (
	// The user's own files may link to and import anything.
	user origin = iota
	// A file in any other folder may have come with a clone. It is read where it
	// lies, but where it leads is for the gate to judge.
	folder
)

type document struct{ path, text string }

// A loader gathers the files that an agent has not been given yet.
type loader struct {
	*given
	host  *sdk.Host
	agent events.Ref
	cwd   string
	room  int  // bytes
	quiet bool // its problems would be repeats

	documents []document
	problems  []string
}

func (a *agent) loader(host *sdk.Host, scope events.Scope) *loader {
	return &loader{
		given: a.given, host: host, agent: scope.Ref, room: cmp.Or(a.room, defaultRoom),
		cwd: permission.Resolve(scope.Cwd, "", "."), quiet: scope.AgentID != events.MainAgent,
	}
}

// addStanding adds the files of the system prompt.
func (l *loader) addStanding(ctx context.Context) {
	if home := l.host.Setup.UserHome; home != "" {
		l.addClaudeFolder(ctx, filepath.Join(home, ".claude"), user)
	}
	l.addFound(ctx, filepath.Join(l.host.Setup.Home, "AGENTS.md"), user)
	l.addFolders(ctx, l.cwd)
}

// addFolders adds the files of each folder down to dir, which is a real path.
func (l *loader) addFolders(ctx context.Context, dir string) {
	for _, dir := range lineage(dir) {
		if l.paths[dir] {
			continue
		}
		l.paths[dir] = true
		l.addFound(ctx, filepath.Join(dir, "AGENTS.md"), folder)
		l.addFound(ctx, filepath.Join(dir, "CLAUDE.md"), folder)
		l.addClaudeFolder(ctx, filepath.Join(dir, ".claude"), folder)
		l.addFound(ctx, filepath.Join(dir, "AGENTS.local.md"), folder)
		l.addFound(ctx, filepath.Join(dir, "CLAUDE.local.md"), folder)
	}
}

func (l *loader) addClaudeFolder(ctx context.Context, dir string, from origin) {
	if !exists(dir) {
		return
	}
	l.addFound(ctx, filepath.Join(dir, "CLAUDE.md"), from)
	for _, pattern := range []string{"rules/*.md", "rules/*/*.md", "rules/*/*/*.md"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only on a bad pattern
		for _, name := range names {
			l.addFound(ctx, filepath.Join(dir, name), from)
		}
	}
}

// addFound adds the file at one of the well-known places, if there is one.
func (l *loader) addFound(ctx context.Context, path string, from origin) {
	if exists(path) {
		l.add(ctx, path, from, 0)
	}
}

func (l *loader) add(ctx context.Context, path string, from origin, hops int) {
	target := permission.Resolve(l.cwd, "", path)
	if l.paths[target] {
		return
	}
	if from != user && (hops > 0 || target != path) {
		if refusal := l.refusal(ctx, path); refusal != "" {
			l.problems = append(l.problems, fmt.Sprintf("%s was not loaded as instructions, since Read may not open it freely: %s", target, refusal))
			return
		}
	}
	l.paths[target] = true
	text, err := usertext.ReadRaw(target)
	if err == nil && strings.ContainsRune(text, 0) {
		err = fmt.Errorf("%s is not text", target)
	}
	if err != nil {
		l.problems = append(l.problems, "Instructions were not loaded: "+err.Error())
		return
	}

	if err := usertext.Check(target, text); err != nil {
		l.problems = append(l.problems, "Instructions were loaded with some letters missing: "+err.Error())
	}
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	if sum := sha256.Sum256([]byte(text)); text != "" && !l.contents[sum] {
		l.contents[sum] = true
		l.documents = append(l.documents, document{filepath.Clean(path), text})
	}
	if hops == maxHops {
		return
	}
	for mention := range imports(text) {
		if imported, ok := importedFile(filepath.Dir(target), l.host.Setup.UserHome, mention); ok {
			l.add(ctx, imported, from, hops+1)
		}
	}
}

// refusal is empty if Read could read path without asking.
func (l *loader) refusal(ctx context.Context, path string) string {
	judgements, err := l.host.Check(ctx, events.CheckRequest{Ref: l.agent, Accesses: []events.Access{{Tool: "Read", Reads: path}}})
	switch {
	case err != nil:
		return err.Error()
	case judgements[0].Decision != events.Allow:
		return cmp.Or(judgements[0].Reason, "it needs approval")
	}
	return ""
}

// finish tells the user of any problems, and returns the text for the model.
func (l *loader) finish(ctx context.Context, heading string) string {
	var out strings.Builder
	limit := l.fairShare()
	for _, d := range l.documents {
		if len(d.text) > limit {
			d.text = clip.Cut(d.text, limit) + "\n[Cut here. Read the file for the rest.]"
			l.problems = append(l.problems, fmt.Sprintf("%s was cut to %d bytes, so that instructions fit in a quarter of the model's window", d.path, limit))
		}
		fmt.Fprintf(&out, "<file path=%q>\n%s\n</file>\n", d.path, d.text)
	}
	if !l.quiet {
		for _, problem := range l.problems {
			l.host.Show(ctx, l.agent, events.SlotNotice, problem)
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return heading + strings.TrimSuffix(out.String(), "\n")
}

// fairShare is the length to which documents are cut so that all fit. Only the
// longest lose anything.
func (l *loader) fairShare() int {
	return sort.Search(l.room, func(limit int) bool {
		total := 0
		for _, d := range l.documents {
			total += min(len(d.text), limit+1)
		}
		return total > l.room
	})
}
