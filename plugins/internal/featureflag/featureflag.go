// Package featureflag lists verboo's run-time feature flags, and asks the flags
// plugin for their values.
package featureflag

import (
	"context"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// Point is what is consulted, with a flag's name as the event's Key. The
// verdict's Data is an [Answer], unless no source defines the flag.
const Point events.Name = "FeatureFlag"

// An Answer is a flag's value.
type Answer struct {
	On bool `json:"on"`
}

// A Flag is a switch that can change while verboo runs.
type Flag struct {
	Name    string
	Default bool
	Effect  string // of being on
}

// The flags that built-in plugins read.
var (
	CompactCachePrefix   = Flag{"tengu_compact_cache_prefix", true, "compaction reuses the conversation's cached prefix"}
	VoiceDisabled        = Flag{"tengu_amber_quartz_disabled", false, "voice is switched off"}
	AutoBackgroundAgents = Flag{"tengu_auto_background_agents", false, "a foreground worker that runs long moves to the background"}
)

// All returns those flags.
func All() []Flag { return []Flag{VoiceDisabled, AutoBackgroundAgents, CompactCachePrefix} }

// On returns the flag's value now, or its default if none can be had.
func (f Flag) On(ctx context.Context, host *sdk.Host, agent events.Ref) bool {
	verdict, err := host.Consult(ctx, events.Event{Name: Point, Scope: events.Scope{Ref: agent}, Key: f.Name})
	var answer Answer
	if err != nil || wire.Unmarshal(verdict.Data, &answer) != nil {
		return f.Default
	}
	return answer.On
}
