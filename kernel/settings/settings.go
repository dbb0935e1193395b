// Package settings merges the user's and the project's settings files, and
// decides whether the project's may do more than restrict.
package settings

import (
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

const defaultKeepSessionDays = 90

// Settings are all the files, merged.
type Settings struct {
	events.ModelSettings
	Policy          events.Policy
	KeepSessionDays int
	Trusted         bool
	// WantsTrust is set if something was passed over for lack of trust.
	WantsTrust bool
	// Notices are lines for the user, about what was passed over.
	Notices []string

	values  map[string][]value // of the keys that plugins claim, weakest first
	plugins map[string]plugin
}

// A value is one file's, for a key that a plugin claims.
type value struct {
	events.Setting
	claude bool
}

// A plugin is an entry of "plugins".
type plugin struct {
	disabled bool
	secrets  []string
	own      []events.Setting
}

// For returns the values of the keys that a plugin claims, and of its own
// section, weakest first.
func (s *Settings) For(plugin events.Manifest) map[string][]events.Setting {
	claimed := map[string][]events.Setting{}
	for _, key := range plugin.Settings {
		for _, v := range s.values[key.Key] {
			if (key.Claude || !v.claude) && (!key.NeedsTrust || !v.Untrusted) {
				claimed[key.Key] = append(claimed[key.Key], v.Setting)
			}
		}
	}
	if own := s.plugins[plugin.Name].own; own != nil {
		claimed[events.OwnSettings] = own
	}
	return claimed
}

// Enabled reports whether a plugin has not been switched off.
func (s *Settings) Enabled(plugin string) bool { return !s.plugins[plugin].disabled }

// SecretNames returns the environment variables that a plugin may be given.
func (s *Settings) SecretNames(plugin string) []string { return s.plugins[plugin].secrets }

// Load reads every settings file. Top-level keys that neither the kernel nor a
// manifest claims are errors. With trustOnce, the project counts as trusted
// whatever is on record. Errors have the code [events.CodeInvalid].
func Load(p events.Project, manifests []events.Manifest, trustOnce bool) (*Settings, error) {
	l := loader{
		Settings: &Settings{KeepSessionDays: defaultKeepSessionDays, values: map[string][]value{}, plugins: map[string]plugin{}},
		project:  p, manifests: manifests,
	}
	if err := l.load(trustOnce); err != nil {
		return nil, invalid(err)
	}
	return l.Settings, nil
}

// invalid marks a fault in a file, whose words may be a stranger's.
func invalid(err error) error {
	return events.Errorf(events.CodeInvalid, "%s", prose.Visible(err.Error()))
}
