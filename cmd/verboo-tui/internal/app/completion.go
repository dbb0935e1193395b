package app

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/gitrun"
)

const (
	maxFiles = 100_000
	listTime = 3 * time.Second
)

// completion offers what the word at the caret may become.
type completion struct {
	menu
	files []item
	// listed is set while one @word is written, for which the files are read once.
	listed bool
}

func (c *completion) open() bool { return len(c.items) > 0 }

// complete updates the menu after an edit.
func (m *Model) complete() tea.Cmd {
	c := &m.completion
	word, first := m.editor.Word()
	c.menu = menu{}
	if !strings.HasPrefix(word, "@") {
		c.listed = false
		if first && strings.HasPrefix(word, "/") {
			c.items = matching(m.commandItems(), word)
		}
		if first && word == "/" { // plugins may have more to offer by now
			return m.listPlugins()
		}
		return nil
	}
	var agents []item
	for _, command := range m.offered(func(c events.Command) bool { return c.Mention }) {
		agents = append(agents, item{"@" + command.Name, command.Description, "@" + command.Name})
	}
	c.items = matching(slices.Concat(agents, c.files), word)
	if c.listed {
		return nil
	}
	c.listed = true
	folder := m.agents.main().Cwd
	return await(m, func() ([]item, error) { return listFiles(m.ctx, folder), nil }, func(files []item) tea.Cmd {
		c.files = files
		if now, _ := m.editor.Word(); !c.listed || !strings.HasPrefix(now, "@") {
			return nil
		}
		return m.complete()
	})
}

// pressInCompletion reports whether the key was the menu's.
func (m *Model) pressInCompletion(key string) (tea.Cmd, bool) {
	c := &m.completion
	switch key {
	case "esc":
		c.menu = menu{}
		return nil, true
	case "tab", "enter":
		word, _ := m.editor.Word()
		chosen := c.items[c.at]
		command := strings.HasPrefix(word, "/")
		// Enter sends a word that is whole, or a command that was only cut short.
		send := key == "enter" && (word == chosen.value || command && (c.at > 0 || strings.HasPrefix(chosen.value, word)))
		c.menu = menu{}
		if send {
			m.editor.SetWord(chosen.value)
			return nil, false
		}
		m.editor.SetWord(chosen.value + " ")
		return m.edited(), true
	}
	return nil, c.move(key)
}

// listFiles returns a folder's files, nearest first: those that git does not
// ignore, or outside a repository those that are not hidden.
func listFiles(ctx context.Context, folder string) []item {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	var paths []string
	if out, err := gitrun.Command(ctx, folder, "ls-files", "-zco", "--exclude-standard").Output(); err == nil {
		paths = strings.FieldsFunc(string(bytes.ToValidUTF8(out, nil)), func(r rune) bool { return r == 0 })
	} else {
		paths = walkFiles(ctx, folder)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	items := make([]item, min(len(paths), maxFiles))
	for i := range items {
		items[i] = item{label: "@" + paths[i], value: "@" + paths[i]}
		if strings.Contains(paths[i], " ") {
			items[i].value = `@"` + paths[i] + `"`
		}
	}
	return items
}

func walkFiles(ctx context.Context, folder string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error { // what cannot be read is not offered
		switch {
		case ctx.Err() != nil || len(paths) == maxFiles:
			return fs.SkipAll
		case err != nil || path == ".":
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir():
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
