package lsp

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	// useLimit bounds one use of a server, with its start.
	useLimit = 2 * time.Minute
	// idleLimit is how long a server that nobody asks keeps its memory.
	idleLimit = 10 * time.Minute
)

// A pool starts servers on demand, and lends each to one call at a time.
type pool struct{ slots sync.Map }

type slot struct {
	taken  chan struct{} // holds a token while the fields below are in use
	server *server
	used   time.Time
}

// with lends use the workspace's server. One that died or hung is replaced at the next call.
func (p *pool) with(ctx context.Context, call *sdk.Call, w workspace, use func(context.Context, *server) error) (err error) {
	if err := mayStart(ctx, call, w); err != nil {
		return err
	}
	stored, _ := p.slots.LoadOrStore(w, &slot{taken: make(chan struct{}, 1)})
	s := stored.(*slot)
	select {
	case s.taken <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() {
		s.used = time.Now()
		<-s.taken
	}()
	ctx, cancel := context.WithTimeoutCause(ctx, useLimit, fmt.Errorf("timeout after %s", useLimit))
	defer cancel()
	if s.server == nil || !s.server.alive() {
		s.stopServer()
		if s.server, err = start(ctx, w); err != nil {
			return err
		}
	}
	// Only the end of the process unblocks a write to a server that does not read.
	defer context.AfterFunc(ctx, s.server.group.Stop)()
	if err = s.server.refresh(ctx); err != nil {
		return err
	}
	return use(ctx, s.server)
}

func (s *slot) stopServer() {
	if s.server != nil {
		s.server.stop()
		s.server = nil
	}
}

// mayStart checks that the server is there. In an untrusted project, one that
// runs the project's programs needs approval, as those would.
func mayStart(ctx context.Context, call *sdk.Call, w workspace) error {
	if _, err := exec.LookPath(w.Command[0]); err != nil {
		advice := `check the "lsp" setting`
		if w.install != "" {
			advice = "to install it: " + w.install
		}
		return fmt.Errorf("the language server %s is not on PATH, so nothing was checked; %s", w.Command[0], advice)
	}
	if !w.runsProject || call.Host.Setup.Trusted {
		return nil
	}
	judgements, err := call.Host.Check(ctx, events.CheckRequest{
		Ref: call.Ref, Ask: true, Accesses: []events.Access{{Tool: call.Name, Runs: strings.Join(w.Command, " ")}},
	})
	if err == nil && judgements[0].Decision != events.Allow {
		return fmt.Errorf(`%s can run this project's code, so it needs approval or "verboo trust". Nothing was checked. %s`,
			w.Command[0], judgements[0].Reason)
	}
	return err
}

// stopIdle stops idle servers, and all of them when ctx ends.
func (p *pool) stopIdle(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		for _, stored := range p.slots.Range {
			s := stored.(*slot)
			s.taken <- struct{}{}
			if ctx.Err() != nil || time.Since(s.used) > idleLimit {
				s.stopServer()
			}
			<-s.taken
		}
	}
}
