package settings

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// A format says which tool a file was written for.
type format int

const (
	ours format = iota
	claude
	aru
)

// A layer is one settings file.
type layer struct {
	events.Setting
	format    format
	inProject bool
	base      string // the folder that a rule's leading "/" stands for
	text      string // as written: trust is pinned to the very text that applies
}

// readLayers returns the files that exist, weakest first.
func readLayers(p events.Project) ([]layer, error) {
	claudeHome := filepath.Join(p.UserHome, ".claude")
	var layers []layer
	var seen []fs.FileInfo
	for _, place := range []struct {
		stem string
		layer
	}{
		{claudeHome + "/settings", layer{format: claude, base: claudeHome}},
		{p.Home + "/settings", layer{format: ours, base: p.Home}},
		{p.Root + "/.claude/settings", layer{format: claude, base: p.Root, inProject: true}},
		{p.Root + "/aru", layer{format: aru, base: p.Root, inProject: true}},
		{p.Root + "/.verboo/settings", layer{format: ours, base: p.Root, inProject: true}},
	} {
		for _, path := range []string{place.stem + ".json", place.stem + ".local.json"} {
			info, err := os.Stat(path)
			if absent(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			// In the home folder, the project's files are the user's own.
			if slices.ContainsFunc(seen, func(user fs.FileInfo) bool { return os.SameFile(user, info) }) {
				continue
			}
			l := place.layer
			if l.text, err = usertext.ReadRaw(path); err != nil {
				return nil, err
			}
			if l.Setting, err = userjson.Parse(path, l.text); err != nil {
				return nil, err
			}
			if !l.inProject {
				seen = append(seen, info)
			}
			layers = append(layers, l)
		}
	}
	return layers, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// relative names a file of the project.
func relative(p events.Project, path string) string {
	if rel, err := filepath.Rel(p.Root, path); err == nil {
		return rel
	}
	return path
}
