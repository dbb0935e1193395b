// Package features has the built-in plugins that a build tag can leave out. Each
// is imported by one file of this package, and by nothing else.
package features

import (
	"context"
	"fmt"
	"os"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

// A Feature is a plugin that may not be in the binary.
type Feature struct {
	Name string
	word string // in make's WITHOUT, and after "no_" in the build tag
	// outline is what users' settings and scripts may mention of the plugin. It
	// repeats the plugin's manifest, which is not linked; a test compares the two.
	outline events.Manifest
	// variable, if there is one, switches the plugin on from the environment.
	variable string
	plugin   func() *sdk.Plugin // nil if it is left out
}

// The features.
var (
	Voice = &Feature{Name: "VOICE_MODE", word: "voice", outline: events.Manifest{
		Name:     "voice",
		Settings: []events.SettingKey{{Key: "voice", NeedsTrust: true}},
		Flags:    []events.Flag{{Name: "audio", Command: "audio"}},
		Commands: []events.Command{{Name: "voice", Slash: true}, {Name: "audio", Slash: true}},
	}}
	Buddy = &Feature{Name: "BUDDY", word: "buddy", outline: events.Manifest{
		Name:     "buddy",
		Settings: []events.SettingKey{{Key: "userId"}},
		Commands: []events.Command{{Name: "buddy", Slash: true}},
	}}
	HookChains = &Feature{Name: "HOOK_CHAINS", word: "hookchains", variable: chain.SwitchVariable, outline: events.Manifest{
		Name:     "hookchain",
		Settings: []events.SettingKey{{Key: "remote"}},
		Flags:    []events.Flag{{Name: "hook-chains", Switch: true}},
		Commands: []events.Command{{Name: "rules", Slash: true, Subcommand: true}},
	}}
)

// Names sorts the features into those that are in the binary, and the rest.
func Names() (in, out []string) {
	for _, f := range []*Feature{Voice, Buddy, HookChains} {
		if f.plugin != nil {
			in = append(in, f.Name)
		} else {
			out = append(out, f.Name)
		}
	}
	return in, out
}

// New returns the plugin. If it is left out, it returns one that accepts its
// settings, and refuses its flags and commands with the reason. Its variable
// may be set for every run on a machine, so that gets only a notice.
func (f *Feature) New() *sdk.Plugin {
	if f.plugin != nil {
		return f.plugin()
	}
	const note = "Not in this build"
	absent := events.Errorf(events.CodeInvalid, "%s is not in this build: the feature %s was left out, by WITHOUT=%s", f.outline.Name, f.Name, f.word)
	p := &sdk.Plugin{Name: f.outline.Name, Description: note, Settings: f.outline.Settings}
	for _, flag := range f.outline.Flags {
		flag.Usage = note
		p.Flags = append(p.Flags, flag)
	}
	for _, command := range f.outline.Commands {
		command.Description = note
		p.Commands = append(p.Commands, sdk.Command{Command: command, Run: func(context.Context, *sdk.Host, events.CommandCall) (events.CommandResult, error) {
			return events.CommandResult{}, absent
		}})
	}
	p.Configure = func(setup events.Setup, offers *sdk.Offers) error {
		for _, flag := range p.Flags {
			if value, given := setup.Flags[flag.Name]; given && (value != "false" || !flag.Switch) {
				return absent
			}
		}
		if chain.IsOn(os.Getenv(f.variable)) {
			offers.Notices = []string{fmt.Sprintf("%s has no effect, since %v", f.variable, absent)}
		}
		return nil
	}
	return p
}
