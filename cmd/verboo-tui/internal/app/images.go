package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// images reads the pictures that a prompt names. The Read tool does it, so they
// are checked and scaled as any other, and deny rules hold.
func (m *Model) images(ctx context.Context, agent events.Scope, text string) ([]events.Image, error) {
	var images []events.Image
	for _, path := range imagePaths(text, agent.Cwd, m.setup.Project.UserHome) {
		input, err := wire.Marshal(map[string]string{"file_path": path})
		if err != nil {
			return nil, err
		}
		result, err := m.client.Call(ctx, events.CallRequest{Ref: agent.Ref, Name: "Read", Input: input, Approved: true})
		if err == nil && result.Error != "" {
			err = errors.New(result.Error)
		}
		if err != nil {
			return nil, fmt.Errorf("attach %s: %w", path, err)
		}
		images = append(images, result.Images...)
	}
	return images, nil
}

// imageName matches a path in quotes, or one with its spaces escaped, as
// terminals write a file that is dropped on them.
var imageName = sync.OnceValue(func() *regexp.Regexp {
	const ending = `\.(?:png|jpe?g|gif|webp)`
	return regexp.MustCompile(`(?i)"([^"\n]+` + ending + `)"|'([^'\n]+` + ending + `)'|((?:\\.|[^\s"'(\x60])+` + ending + `)\b`)
})

func imagePaths(text, cwd, home string) []string {
	var paths []string
	for _, match := range imageName().FindAllStringSubmatch(text, -1) {
		path := match[1] + match[2] + strings.ReplaceAll(strings.TrimPrefix(match[3], "@"), `\`, "")
		if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
			path = u.Path
		}
		path = pathname.Absolute(home, cwd, path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
