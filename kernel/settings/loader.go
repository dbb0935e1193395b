package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// A loader applies one layer after another.
type loader struct {
	*Settings
	project    events.Project
	manifests  []events.Manifest
	layer      layer    // being applied
	passedOver []string // what the layer may not set without trust
}

func (l *loader) load(trustOnce bool) error {
	layers, err := readLayers(l.project)
	if err != nil {
		return err
	}
	state := Trusted
	if !trustOnce {
		state = trustState(l.project, l.manifests, layers)
	}
	l.Trusted = state == Trusted
	var passed []string
	for _, l.layer = range layers {
		l.layer.Untrusted, l.passedOver = l.layer.inProject && !l.Trusted, nil
		if err := userjson.Root(l.layer.Setting).Each(l.apply); err != nil {
			return err
		}
		if l.passedOver != nil {
			passed = append(passed, fmt.Sprintf("%s (%s)", relative(l.project, l.layer.File), strings.Join(l.passedOver, ", ")))
		}
	}
	if !l.Trusted {
		l.noteUntrusted(state, append(passed, present(l.project, trustFiles(l.manifests))...))
	}
	return nil
}

func (l *loader) noteUntrusted(state TrustState, passed []string) {
	if len(passed) == 0 {
		return
	}
	l.WantsTrust = true
	why := "is not trusted"
	if state == Changed {
		why = "has changed since you trusted it"
	}
	l.Notices = append(l.Notices, fmt.Sprintf(`This project %s, so verboo passed over: %s. Run "verboo trust" to review.`,
		why, prose.Visible(strings.Join(passed, "; "))))
}

func (l *loader) notice(format string, args ...any) {
	l.Notices = append(l.Notices, prose.Visible(fmt.Sprintf(format, args...)))
}

// withheld reports whether the current layer lacks the trust to set what, and
// notes that for the user.
func (l *loader) withheld(what string) bool {
	if l.layer.Untrusted && !slices.Contains(l.passedOver, what) {
		l.passedOver = append(l.passedOver, what)
	}
	return l.layer.Untrusted
}

// A schema says how to apply each key of an object.
type schema map[string]func(userjson.Node) error

// keys applies the keys of an object. Unknown ones are errors only in our files.
func (l *loader) keys(object userjson.Node, known schema) error {
	return object.Each(func(n userjson.Node) error {
		if apply, ok := known[n.Name]; ok {
			return apply(n)
		}
		return l.unknown(n, slices.Collect(maps.Keys(known)))
	})
}

func (l *loader) unknown(n userjson.Node, known []string) error {
	if l.layer.format != ours {
		return nil
	}
	return n.Unknown(known)
}

// kernelKeys are the top-level keys that the kernel reads in the current layer.
func (l *loader) kernelKeys() schema {
	switch l.layer.format {
	case claude:
		return schema{"permissions": l.permissions}
	case aru:
		return schema{"permission": l.defaults, "agent": l.agents}
	default:
		return schema{
			"$schema": func(userjson.Node) error { return nil },
			"model":   l.model, "providers": l.providers, "models": l.models, "tiers": l.tiers,
			"allowedProviders": l.allowedProviders, "permissions": l.permissions,
			"sessions": l.sessions, "plugins": l.pluginEntries,
		}
	}
}

// apply gives a top-level key to the kernel, or keeps it for its plugins.
func (l *loader) apply(n userjson.Node) error {
	kernel := l.kernelKeys()
	if apply, ok := kernel[n.Name]; ok {
		return apply(n)
	}
	known, claimed := slices.Collect(maps.Keys(kernel)), false
	for _, m := range l.manifests {
		for _, key := range m.Settings {
			known, claimed = append(known, key.Key), claimed || key.Key == "*" && l.layer.format == ours
			if key.Key == n.Name && (l.layer.format == ours || l.layer.format == claude && key.Claude) {
				claimed = true
				if key.NeedsTrust {
					l.withheld(n.Name)
				}
			}
		}
	}
	if !claimed {
		return l.unknown(n, known)
	}
	l.values[n.Name] = append(l.values[n.Name], value{n.Setting, l.layer.format == claude})
	return nil
}

// sessions needs trust, since a short retention deletes the user's sessions.
func (l *loader) sessions(n userjson.Node) error {
	if l.withheld(n.Key) {
		return nil
	}
	return l.keys(n, schema{"keepDays": func(n userjson.Node) error {
		if err := userjson.DecodeNode(n, &l.KeepSessionDays); err != nil {
			return err
		}
		if l.KeepSessionDays < 0 {
			return n.Fault(errors.New("it cannot be negative"))
		}
		return nil
	}})
}

// pluginEntries needs trust even to switch a plugin off: it may be a guard.
func (l *loader) pluginEntries(n userjson.Node) error {
	if l.withheld(n.Key) {
		return nil
	}
	return n.Each(func(entry userjson.Node) error {
		p := l.plugins[entry.Name]
		enabled := !p.disabled
		err := l.keys(entry, schema{
			"enabled": func(n userjson.Node) error { return userjson.DecodeNode(n, &enabled) },
			"secrets": func(n userjson.Node) error {
				names, err := words(n)
				p.secrets = append(p.secrets, names...)
				return err
			},
			events.OwnSettings: func(n userjson.Node) error {
				p.own = append(p.own, n.Setting)
				return nil
			},
		})
		p.disabled = !enabled
		l.plugins[entry.Name] = p
		return err
	})
}

// word reads a string, without stray spaces.
func word(n userjson.Node) (string, error) {
	var text string
	err := userjson.DecodeNode(n, &text)
	return strings.TrimSpace(text), err
}

// words reads a list of strings, without stray spaces.
func words(list userjson.Node) (texts []string, err error) {
	err = list.EachItem(func(n userjson.Node) error {
		text, err := word(n)
		texts = append(texts, text)
		return err
	})
	return texts, err
}

// put sets an entry of a map that may not exist yet.
func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}
