package agents

import (
	_ "embed" // the prompts
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/parallel"
	"github.com/verboo-kernel/verboo/plugins/internal/workers"
)

// folders hold agents, in the user's home and then in the project. Later wins.
var folders = []string{".agents/agents", claudeFolder}

const (
	claudeFolder = ".claude/agents"
	// maxNesting ends a walk through a link that leads back to its own folder.
	maxNesting = 4
	// rosterBytes is what the agents' descriptions may add to every request, and
	// leastSummaryBytes the shortest of them that still says something.
	rosterBytes       = 8000
	leastSummaryBytes = 30
)

var (
	//go:embed prompts/explore.md
	explorePrompt string
	//go:embed prompts/verifier.md
	verifierPrompt string
)

// A catalog holds every agent. It never changes once loaded.
type catalog struct {
	all      []*definition // weakest first
	byHandle map[string]*definition
}

// newCatalog gives a handle to the file with that stem, else to the strongest agent with that name.
func newCatalog(all []*definition) catalog {
	c := catalog{all, map[string]*definition{}}
	for _, d := range all {
		c.byHandle[handle(d.name)] = d
	}
	for _, d := range all {
		if d.path != "" {
			c.byHandle[handle(d.stem)] = d
		}
	}
	return c
}

func builtIn() []*definition {
	inspecting := []string{"Read", "Glob", "Grep", "Bash", "BashOutput", "KillShell", "lsp", "ast_grep", "WebFetch", "WebSearch"}
	worker := func(name, description string, role events.Role) *definition {
		return &definition{stem: name, name: name, description: description, summary: description, mode: subagent, listed: true, role: role}
	}
	return []*definition{
		worker(workers.GeneralPurpose, "Any task, with all tools.", events.Role{}),
		worker("explore", "Finds and explains code. Read-only.",
			events.Role{Prompt: explorePrompt, Limits: events.Limits{Tools: inspecting, ReadOnly: true}}),
		worker("verifier", "Checks finished work by reading and running it.",
			events.Role{Prompt: verifierPrompt, Limits: events.Limits{Tools: inspecting}}),
	}
}

func load(setup events.Setup) catalog {
	all := builtIn()
	for _, base := range slices.Compact([]string{setup.UserHome, setup.Root}) {
		for _, folder := range folders {
			found := parallel.Map(markdownFiles(filepath.Join(base, folder), maxNesting), func(path string) *definition {
				if base == setup.UserHome || setup.Trusted {
					return read(path, folder == claudeFolder)
				}
				return readUntrusted(path, base, folder == claudeFolder)
			})
			tellApart(found)
			all = append(all, found...)
		}
	}
	strongest := map[string]*definition{}
	for _, d := range all {
		strongest[strings.ToLower(d.stem)] = d
	}
	return newCatalog(slices.DeleteFunc(all, func(d *definition) bool { return strongest[strings.ToLower(d.stem)] != d }))
}

// tellApart has the agents of one folder whose files, in different subfolders,
// share a stem go by their names.
func tellApart(agents []*definition) {
	files := map[string]int{}
	for _, d := range agents {
		files[strings.ToLower(d.stem)]++
	}
	for _, d := range agents {
		if name := handle(d.name); files[strings.ToLower(d.stem)] > 1 && name != "" {
			d.stem = name
		}
	}
}

// roster tells the model whom it can delegate to. The more there are, the less it says of each.
func (c catalog) roster() string {
	listed := slices.DeleteFunc(slices.Clone(c.all), func(d *definition) bool { return !d.listed || d.disabled != nil })
	var text strings.Builder
	for _, d := range listed {
		text.WriteString("\n- " + d.stem)
		if room := rosterBytes / len(listed); room >= leastSummaryBytes && d.description != "" {
			text.WriteString(": " + clip.Head(d.summary, room))
		}
	}
	return text.String()
}

func markdownFiles(dir string, nesting int) (paths []string) {
	entries, _ := os.ReadDir(dir) // most users have no such folder
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(dir, entry.Name())
		switch {
		case name[0] == '.' || name == "readme.md":
		case strings.HasSuffix(name, ".md") && !entry.IsDir():
			paths = append(paths, path)
		case nesting > 0 && !entry.Type().IsRegular():
			paths = append(paths, markdownFiles(path, nesting-1)...)
		}
	}
	return paths
}

// find returns the agent that answers to name, or nil.
func (c catalog) find(name string) *definition { return c.byHandle[handle(name)] }

// usable is find for an agent that is about to run.
func (c catalog) usable(name string) (*definition, error) {
	d := c.find(name)
	if d == nil {
		var known []string
		for _, d := range c.all {
			if d.disabled == nil {
				known = append(known, d.stem)
			}
		}
		return nil, events.Errorf(events.CodeNotFound, "there is no agent %q; there are: %s", name, strings.Join(known, ", "))
	}
	return d, d.refusal()
}
