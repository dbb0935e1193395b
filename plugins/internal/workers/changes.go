package workers

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
	"github.com/verboo-kernel/verboo/rules/permission/shell"
)

// Changes are what journals show of the work of an agent and all below it.
type Changes struct {
	Files []string // real paths, sorted
	// Unclear counts the calls that may have changed other files without saying
	// which, as a build does.
	Unclear int
}

// Changed reads the journals of an agent and of its descendants among all.
func Changed(ctx context.Context, host *sdk.Host, all []events.Agent, agent events.Ref) (changes Changes, err error) {
	family, files := map[string]bool{agent.AgentID: true}, map[string]bool{}
	for _, a := range all { // oldest first, so a parent comes before its workers
		if !family[a.AgentID] && !family[a.ParentID] && !family[a.StandsFor] {
			continue
		}
		family[a.AgentID] = true
		calls := events.JournalRequest{Ref: a.Ref, Names: []events.Name{events.PostToolUse, events.PostToolUseFailure}, Filter: "writes"}
		for e, err := range host.Journal(ctx, calls) {
			if err != nil {
				return changes, fmt.Errorf("read the journal of %s: %w", a.AgentID, err)
			}
			paths, complete := written(e)
			for _, path := range paths {
				files[permission.Resolve(e.Cwd, host.Setup.UserHome, path)] = true
			}
			if !complete {
				changes.Unclear++
			}
		}
	}
	changes.Files = slices.Sorted(maps.Keys(files))
	return changes, nil
}

// written returns the paths that a call wrote, and whether there can be no others.
func written(e *events.Event) (paths []string, complete bool) {
	var input struct {
		Path    string `json:"file_path"`
		Command string `json:"command"`
	}
	_ = wire.Unmarshal(e.ToolInput, &input) // a tool with other arguments counts as unclear
	succeeded := e.Name == events.PostToolUse
	switch {
	case input.Path != "" && succeeded:
		return []string{input.Path}, true
	case input.Command == "" || !succeeded:
		return nil, input.Path != ""
	}
	script := shell.Analyze(input.Command)
	complete = script.Unclear == ""
	for _, c := range script.Commands {
		complete = complete && (c.ReadOnly || c.Spellings == nil)
		for _, p := range c.Paths {
			switch {
			case p.Use < shell.Write:
			case !p.Known() || p.Glob != "" || len(c.Dirs) != 1 || !(shell.Word{Text: c.Dirs[0]}).Known():
				complete = false
			case shell.IsAbs(p.Text):
				paths = append(paths, p.Text)
			default:
				paths = append(paths, filepath.Join(c.Dirs[0], p.Text))
			}
		}
	}
	return paths, complete
}
