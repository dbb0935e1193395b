package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	maxChangeBytes = 32 << 20
	maxDiffBytes   = 256 << 10
)

var (
	errStale  = errors.New("the file has changed since you read it, so nothing was written; Read it again first")
	errUnread = errors.New("the file exists and you have not read it, so nothing was written; Read it first")
)

// A request is the input of a tool that changes a file.
type request interface {
	path() string
	// plan returns the edits to the document's view, in order, and says what they do.
	plan(c *change) (edits []udiff.Edit, summary string, err error)
}

// A change is a request, worked out against the file as it is at this moment.
type change struct {
	*document
	known  mark    // the agent's; Path is always set
	file   *opened // nil if the file does not exist
	after  []byte
	result events.ToolResult
}

func preview[R request](p *plugin) func(context.Context, *sdk.Call, R) (events.ToolResult, error) {
	return func(ctx context.Context, call *sdk.Call, r R) (events.ToolResult, error) {
		return p.withChange(ctx, call, r, os.O_RDONLY, func(c *change) (events.ToolResult, error) {
			return events.ToolResult{Diff: c.result.Diff}, nil
		})
	}
}

// commit works the change out anew under the file's lock, since the file may
// have changed while the user looked at the preview.
func commit[R request](p *plugin) func(context.Context, *sdk.Call, R) (events.ToolResult, error) {
	return func(ctx context.Context, call *sdk.Call, r R) (events.ToolResult, error) {
		return p.withChange(ctx, call, r, os.O_RDWR, func(c *change) (events.ToolResult, error) {
			var err error
			if c.file == nil {
				err = create(c.known.Path, c.after)
			} else {
				err = c.file.replace(c.after)
			}
			if err != nil {
				return events.ToolResult{}, err
			}
			if c.known.Sum != "" || c.view == "" {
				c.known.Sum = workfile.Sum(c.after)
			}
			return p.ledgers.Of(call.Ref).note(call, c.known, c.result), nil
		})
	}
}

// withChange calls finish while it holds the file's lock.
func (p *plugin) withChange(ctx context.Context, call *sdk.Call, r request, flag int, finish func(*change) (events.ToolResult, error)) (result events.ToolResult, err error) {
	path := workfile.Resolve(call, r.path())
	defer func() { err = explain(path, err) }()
	if strings.HasSuffix(r.path(), "/") {
		return result, errFolder
	}

	c := &change{document: &document{}}
	if c.file, err = openLocked(ctx, path, flag); err == nil {
		defer c.file.Close()
		if c.known, err = p.ledgers.Of(call.Ref).lookup(ctx, call, path); err != nil {
			return result, err
		}
		if c.known.Sum != "" && c.known.Sum != workfile.Sum(c.file.content) {
			return result, errStale
		}
		c.document, err = parse(c.file.content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	c.known.Path = path

	edits, summary, err := r.plan(c)
	if err != nil {
		return result, err
	}
	if c.after, err = c.apply(edits); err != nil {
		return result, err
	}
	name, _ := pathname.Below(call.Cwd, path)
	c.result.Text = fmt.Sprintf("%s: %s.", name, summary)
	if c.result.Diff, err = c.diff(name, edits); err != nil {
		return result, err
	}
	return finish(c)
}

func (c *change) diff(name string, edits []udiff.Edit) (string, error) {
	from := name
	if c.file == nil {
		from = os.DevNull
	}
	diff, err := udiff.ToUnified(from, name, c.view, edits, udiff.DefaultContextLines)
	shown := clip.Cut([]byte(diff), maxDiffBytes)
	if len(shown) < len(diff) {
		shown = fmt.Appendf(shown, "\n… and %d more bytes of diff\n", len(diff)-len(shown))
	}
	return string(escapeBytes(shown)), err
}

type writeInput struct {
	Path    string `json:"file_path"`
	Content string `json:"content"`
}

func (in writeInput) path() string { return in.Path }

// plan replaces only the lines that differ, so that the others keep their ends.
func (in writeInput) plan(c *change) ([]udiff.Edit, string, error) {
	if c.known.Sum == "" && c.view != "" {
		return nil, "", errUnread
	}
	content := c.accept()(strings.TrimPrefix(in.Content, c.bom))
	lines := strings.Count(content, "\n")
	if content != "" && !strings.HasSuffix(content, "\n") {
		lines++
	}
	edits, summary := udiff.Lines(c.view, content), "replaced, "
	switch {
	case c.file == nil:
		summary = "created, "
	case len(edits) == 0:
		summary = "unchanged, "
	}
	return edits, summary + prose.Count(lines, "line"), nil
}
