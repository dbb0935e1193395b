package compactor

import (
	"context"
	"fmt"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

const (
	clearedText = "[Old tool result content cleared]"
	// keptSteps is how many steps keep their results when room is short.
	keptSteps = 3
)

// A clearing is a set of tool results to clear, and about what that frees.
type clearing struct {
	ids   []string
	freed int
}

// clearable chooses the results of the messages that pick accepts.
func (v *view) clearable(pick func(index int) bool) (c clearing) {
	for i, m := range v.Messages {
		before, freed := len(c.ids), v.Tokens[i]
		for _, b := range m.Blocks {
			if b.Type == events.ToolResultBlock && b.Text != clearedText && pick(i) {
				c.ids = append(c.ids, b.ID)
			}
			freed -= blockTokens + events.EstimateTokens(len(clearedText))
		}
		if len(c.ids) > before {
			c.freed += freed
		}
	}
	return c
}

func (v *view) olderThan(limit time.Time) clearing {
	return v.clearable(func(i int) bool { return v.Messages[i].Time.Before(limit) })
}

func (v *view) allButRecent() clearing {
	end := len(v.Messages)
	for kept := 0; kept < keptSteps && end > 0; {
		end--
		if v.Messages[end].Blocks[0].Type == events.ToolResultBlock {
			kept++
		}
	}
	return v.clearable(func(i int) bool { return i < end })
}

func (j *job) clear(ctx context.Context, v *view, c clearing) error {
	err := j.host.Rewrite(ctx, events.RewriteRequest{
		Ref: j.scope.Ref, Version: v.Version,
		Rewrite: events.Rewrite{Clear: c.ids, ClearText: clearedText},
		Text:    fmt.Sprintf("Cleared %s, about %s tokens.", prose.Count(len(c.ids), "old tool result"), prose.Tokens(c.freed)),
	})
	j.count(ctx, "clear", err)
	return err
}

// clearAged clears the results that are too old. Each clearing costs the prompt
// cache, and in a busy session another result comes of age at every step, so it
// leaves a pause: an hour at the default age.
func (j *job) clearAged(ctx context.Context) error {
	if time.Since(j.aged) < j.maxAge()/36 {
		return nil
	}
	v, err := j.readView(ctx, 0)
	if err != nil {
		return err
	}
	j.aged = time.Now()
	if c := v.olderThan(j.aged.Add(-j.maxAge())); len(c.ids) > 0 {
		return j.clear(ctx, v, c)
	}
	return nil
}
