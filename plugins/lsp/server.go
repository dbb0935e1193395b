package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"

	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

// A server is a running language server. One call uses it at a time.
type server struct {
	workspace
	group  *proc.Group
	conn   jsonrpc2.Conn
	exited chan struct{}
	stderr proc.Buffer // read only once exited is closed

	pulls   bool // it answers requests for diagnostics
	files   map[string]stamp
	opened  []*document
	version int

	news chan struct{} // gets a token whenever the fields below change
	mu   sync.Mutex
	// published are the diagnostics that it sent for the open documents, by path.
	published map[string][]diagnostic
	working   map[string]bool // by progress token
	complaint string          // the last error that it wanted to show
}

type pipes struct {
	io.ReadCloser
	io.Writer
}

func start(ctx context.Context, w workspace) (_ *server, err error) {
	s := &server{workspace: w, exited: make(chan struct{}), news: make(chan struct{}, 1), working: map[string]bool{}, files: w.scan()}
	s.stderr.Limit = 2000
	cmd := exec.Command(w.Command[0], w.Command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = w.root, &s.stderr, proc.Drain
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		s.group, err = proc.Start(cmd)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", w.name, err)
	}
	go func() {
		_, _ = s.group.Wait(context.Background()) // any end is a failure of the calls that are open
		close(s.exited)
	}()
	s.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(pipes{out, in}))
	s.conn.Go(context.Background(), s.receive)

	var result struct {
		Capabilities struct {
			Diagnostics json.RawMessage `json:"diagnosticProvider"`
		} `json:"capabilities"`
	}
	err = ask(ctx, s, "initialize", initializeParams{
		ProcessID: os.Getpid(), RootURI: uriOf(w.root), Folders: []folder{{uriOf(w.root), filepath.Base(w.root)}},
		Capabilities: json.RawMessage(capabilities), Options: w.Options,
	}, &result)
	if err == nil {
		err = tell(ctx, s, "initialized", struct{}{})
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	s.pulls = strings.HasPrefix(string(result.Capabilities.Diagnostics), "{")
	return s, nil
}

func (s *server) alive() bool {
	select {
	case <-s.conn.Done():
		return false
	case <-s.exited:
		return false
	default:
		return true
	}
}

func (s *server) stop() {
	s.group.Stop()
	<-s.exited
	_ = s.conn.Close() // the pipes have gone with the process
}

func ask[Params, Result any](ctx context.Context, s *server, method string, params Params, result *Result) error {
	_, err := s.conn.Call(ctx, method, params, result)
	return s.explain(ctx, err)
}

func tell[Params any](ctx context.Context, s *server, method string, params Params) error {
	return s.explain(ctx, s.conn.Notify(ctx, method, params))
}

// explain names the server in an error, and adds its last words if it has died.
func (s *server) explain(ctx context.Context, err error) error {
	_, answered := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s gave no answer: %w", s.name, context.Cause(ctx))
	case answered && s.alive():
		return fmt.Errorf("%s: %w", s.name, err)
	}
	s.stop()
	return fmt.Errorf("%s ended without an answer (%w) %s", s.name, err, strings.TrimSpace(s.stderr.String()))
}

// receive takes what the server sends of its own accord, in order.
func (s *server) receive(_ context.Context, request *jsonrpc2.Request) (any, error) {
	var p struct {
		URI         string          `json:"uri"`
		Version     int             `json:"version"`
		Diagnostics []diagnostic    `json:"diagnostics"`
		Token       json.RawMessage `json:"token"`
		Value       struct {
			Kind string `json:"kind"`
		} `json:"value"`
		Quiescent bool              `json:"quiescent"`
		Type      int               `json:"type"`
		Message   string            `json:"message"`
		Items     []json.RawMessage `json:"items"`
	}
	if wire.Unmarshal(request.Params(), &p) != nil {
		return nil, nil // nothing that is awaited has another shape
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request.Method() {
	case "textDocument/publishDiagnostics":
		if s.published == nil || p.Version != 0 && p.Version != s.version {
			return nil, nil
		}
		s.published[pathOf(p.URI)] = p.Diagnostics
	case "$/progress":
		s.setWorking(string(p.Token), p.Value.Kind != "end")
	case "experimental/serverStatus":
		s.setWorking("status", !p.Quiescent)
	case "window/showMessage":
		if p.Type == 1 {
			s.complaint = p.Message
		}
	case "workspace/configuration":
		return make([]struct{}, len(p.Items)), nil
	default:
		return nil, nil
	}
	select {
	case s.news <- struct{}{}:
	default:
	}
	return nil, nil
}

func (s *server) setWorking(token string, on bool) {
	s.working[token] = on
	if !on {
		delete(s.working, token)
	}
}
