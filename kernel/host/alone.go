package host

import (
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/bus"
	"github.com/verboo-kernel/verboo/kernel/mask"
)

// Alone returns a host with a bus of its own and no kernel, for trying a plugin
// out. It fills in the options that are not given.
func Alone(o Options) (*Host, error) {
	var err error
	if o.Bus, err = bus.Start("127.0.0.1", 0); err != nil {
		return nil, err
	}
	if o.Conn, err = o.Bus.Connect(o.Bus.Grant("_kernel", bus.Kernel)); err != nil {
		o.Bus.Close()
		return nil, err
	}
	if o.Mask == nil {
		o.Mask = &mask.Mask{}
	}
	if o.Notice == nil {
		o.Notice = func(string) {}
	}
	o.Changed, o.Offered = func(events.PluginStatus) {}, func(events.Manifest) {}
	h := New(o)
	h.alone = true
	return h, nil
}
