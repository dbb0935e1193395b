package node

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/queue"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

// pageBytes keeps a page within a hub's limit on messages.
const pageBytes = 64 << 10

func (n *Node) requests() wire.Mux {
	m := wire.Mux{}
	wire.Handle(m, queue.ReadLog, n.readLog)
	wire.Handle(m, queue.ReadUsage, n.readUsage)
	if s := n.sites[queue.Local]; s != nil {
		wire.Handle(m, queue.Attach, s.attach)
	}
	return m
}

// siteOf returns the site of a session, booted.
func (n *Node) siteOf(ctx context.Context, r queue.LogRequest) (*site, error) {
	s := n.sites[r.Queue]
	if s == nil || !events.IsName(r.Session) || !s.cloned() {
		return nil, events.Errorf(events.CodeNotFound, "%s has no such session", n.Name)
	}
	return s, s.withClone(ctx, func(queue.Clone) error { return nil })
}

func (n *Node) readUsage(ctx context.Context, r queue.LogRequest) (events.Usage, error) {
	s, err := n.siteOf(ctx, r)
	if err != nil {
		return events.Usage{}, err
	}
	return s.tally(r.Session).usage, nil
}

func (n *Node) readLog(ctx context.Context, r queue.LogRequest) (page queue.LogPage, err error) {
	s, err := n.siteOf(ctx, r)
	if err != nil {
		return page, err
	}
	var text strings.Builder
	page.Cursor, err = journal.Read(s.kernel.Store.Path(r.Session, events.MainAgent), r.Cursor, func(e *events.Event) bool {
		if told := headless.Transcribe(e); told != "" {
			text.WriteString(strings.TrimSuffix(clip.Middle(told, pageBytes), "\n") + "\n")
		}
		return text.Len() < pageBytes
	})
	page.Text = text.String()
	if errors.Is(err, fs.ErrNotExist) {
		return page, nil
	}
	return page, err
}

func (s *site) attach(_ context.Context, session string) (events.FrontEndSetup, error) {
	return events.FrontEndSetup{
		Bus: s.kernel.Grant("_attach-"+queue.NewID(), bus.FrontEnd), Project: s.project, Version: s.node.Version,
		Open: events.OpenRequest{SessionID: session, Resume: true, Join: true},
	}, nil
}
