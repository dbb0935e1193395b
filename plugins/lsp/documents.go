package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/verboo-kernel/verboo/internal/usertext"
)

// quiet is how long a server that only pushes diagnostics must be silent to
// count as finished. The protocol has no word for that.
const quiet = 700 * time.Millisecond

// A document is a file as the server was given it.
type document struct {
	path  string
	lines []string
}

func (d *document) params(at *position) documentParams {
	return documentParams{Document: documentItem{URI: uriOf(d.path)}, Position: at}
}

type stamp struct{ size, time int64 }

// scan finds the workspace's own files in its language.
func (w workspace) scan() map[string]stamp {
	files := map[string]stamp{}
	_ = filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // the server cannot read it either
		}
		name := entry.Name()
		if entry.IsDir() && path != w.root && (name[0] == '.' || name == "node_modules" || name == "target" && path == filepath.Join(w.root, name)) {
			return fs.SkipDir
		}
		if w.serves(name) || slices.Contains(w.Roots, name) || name == "go.sum" {
			if info, err := entry.Info(); err == nil {
				files[path] = stamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	return files
}

// refresh makes the server see the disk as it is now, whoever changed it.
func (s *server) refresh(ctx context.Context) error {
	for _, d := range s.opened {
		if err := tell(ctx, s, "textDocument/didClose", d.params(nil)); err != nil {
			return err
		}
	}
	var params struct {
		Changes []fileEvent `json:"changes"`
	}
	now := s.scan()
	for path, is := range now {
		if was, known := s.files[path]; !known {
			params.Changes = append(params.Changes, fileEvent{uriOf(path), created})
		} else if was != is {
			params.Changes = append(params.Changes, fileEvent{uriOf(path), changed})
		}
		delete(s.files, path)
	}
	for path := range s.files {
		params.Changes = append(params.Changes, fileEvent{uriOf(path), deleted})
	}
	closed := s.opened
	s.opened, s.files = nil, now
	if params.Changes != nil {
		if err := tell(ctx, s, "workspace/didChangeWatchedFiles", params); err != nil {
			return err
		}
	}
	if closed == nil {
		return nil
	}
	// Servers clear a closed document's diagnostics. That must arrive before the
	// document is opened again, or it would read as "no problems".
	return s.roundTrip(ctx, closed[0])
}

// roundTrip returns once the server has dealt with all that it was sent, and has
// looked at d's meaning. The answer does not matter, even if it is an error.
func (s *server) roundTrip(ctx context.Context, d *document) error {
	err := ask(ctx, s, "textDocument/hover", d.params(&position{}), new(json.RawMessage))
	if _, answered := errors.AsType[*jsonrpc2.Error](err); answered && s.alive() {
		return nil
	}
	return err
}

// open gives the server files to work on, until the next refresh, and waits
// until it has loaded what they need.
func (s *server) open(ctx context.Context, paths ...string) ([]*document, error) {
	s.mu.Lock()
	s.version++
	s.published = map[string][]diagnostic{}
	s.mu.Unlock()
	for _, path := range paths {
		text, err := usertext.Read(path)
		if err == nil {
			err = tell(ctx, s, "textDocument/didOpen", documentParams{Document: documentItem{uriOf(path), s.idOf(path), s.version, &text}})
		}
		if err != nil {
			return nil, err
		}
		s.opened = append(s.opened, &document{path, strings.Split(text, "\n")})
	}
	if err := s.roundTrip(ctx, s.opened[0]); err != nil {
		return nil, err
	}
	// Some servers show a standing error as work that never ends, so this wait may fail.
	_, err := s.await(ctx, 0, func() bool { return len(s.working) == 0 })
	return s.opened, err
}

// await reports whether ready came to hold and stayed so through a silence of
// that length. It gives up on a server that says nothing for a long time.
func (s *server) await(ctx context.Context, silence time.Duration, ready func() bool) (bool, error) {
	const patience = 20 * time.Second
	for {
		s.mu.Lock()
		holds := ready()
		s.mu.Unlock()
		limit := patience
		if holds {
			limit = silence
		}
		select {
		case <-s.news:
		case <-time.After(limit):
			return holds, nil
		case <-s.conn.Done():
			return false, s.explain(ctx, errors.New("it closed its output"))
		case <-ctx.Done():
			return false, s.explain(ctx, ctx.Err())
		}
	}
}
