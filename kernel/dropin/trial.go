package dropin

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/host"
)

// A trial is one run of a file, with no kernel behind its host.
type trial struct {
	*host.Host
	manifest events.Manifest
	alive    context.Context // ends with the process
	kill     func()
	cwd      string
}

func startTrial(ctx context.Context, f File, setup events.Setup, o host.Options) (*trial, error) {
	if err := f.inspect(); err != nil {
		return nil, err
	}
	h, err := host.Alone(o)
	if err != nil {
		return nil, err
	}
	h.Add(host.Source{Manifest: events.Manifest{Name: f.Name}, Setup: setup, Command: []string{f.Path}, Foreign: true})
	alive, kill, err := h.Start(ctx, f.Name)
	if err != nil {
		h.Close()
		return nil, err
	}
	return &trial{h, h.Status()[0].Manifest, alive, kill, setup.Cwd}, nil
}
