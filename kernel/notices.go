package kernel

import (
	"fmt"
	"slices"

	"github.com/verboo-kernel/verboo/events"
)

const maxNotices = 100

// Notices returns what the user has been told, or has yet to be.
func (k *Kernel) Notices() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.notices)
}

// notice tells the user something once. It is kept for front ends that come later.
func (k *Kernel) notice(text string) {
	text = k.Mask.Text(text)
	k.mu.Lock()
	known := slices.Contains(k.notices, text)
	if !known {
		k.notices = append(k.notices[max(len(k.notices)-maxNotices, 0):], text)
	}
	k.mu.Unlock()
	if !known {
		k.Announce(&events.Event{Name: events.Shown, Slot: events.SlotNotice, Text: text})
	}
}

func (k *Kernel) pluginChanged(s events.PluginStatus) {
	e := &events.Event{Name: events.PluginChanged, Plugin: s.Manifest.Name, Reason: string(s.State), Error: s.Error, Attempt: s.Restarts}
	switch {
	case s.State == events.PluginFailed:
		e.Text = fmt.Sprintf("plugin %s keeps failing, and is off: %s", e.Plugin, s.Error)
	case s.State == events.PluginCrashed:
		e.Text = fmt.Sprintf("plugin %s stopped: %s", e.Plugin, s.Error)
	case s.Restarts > 0:
		e.Text = fmt.Sprintf("plugin %s was restarted", e.Plugin)
	}
	k.Announce(e)
}
