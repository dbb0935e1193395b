package search

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// batch is how many hits go to the gate at once. It is more than one result
// holds, so most searches make one request.
const batch = 500

// A screen keeps from the model the files that Read could not read.
//
// What it says of them never depends on whether they matched, or a row of
// searches could spell out a secret.
type screen struct {
	call     *sdk.Call
	root     string
	suspects []file
	refused  int // of the suspects
}

func newScreen(call *sdk.Call, w *walk) *screen {
	return &screen{call: call, root: w.root, suspects: w.suspects}
}

// allowed yields the hits that may be shown, sorted by path, and stops at an error.
func (s *screen) allowed(ctx context.Context, hits []file) iter.Seq2[file, error] {
	slices.SortFunc(hits, func(a, b file) int { return strings.Compare(a.path, b.path) })
	return func(yield func(file, error) bool) {
		for suspects := s.suspects; len(hits)+len(suspects) > 0; suspects = nil {
			some := hits[:min(len(hits), batch)]
			hits = hits[len(some):]
			verdicts, err := s.judge(ctx, slices.Concat(some, suspects))
			if err != nil {
				yield(file{}, err)
				return
			}
			for _, ok := range verdicts[len(some):] {
				if !ok {
					s.refused++
				}
			}
			for i, f := range some {
				if verdicts[i] && !yield(f, nil) {
					return
				}
			}
		}
	}
}

func (s *screen) judge(ctx context.Context, files []file) ([]bool, error) {
	accesses := []events.Access{{Tool: "Read", Reads: s.root}}
	for _, f := range files {
		accesses = append(accesses, events.Access{Tool: "Read", Reads: f.path})
	}
	judgements, err := s.call.Host.Check(ctx, events.CheckRequest{Ref: s.call.Ref, Accesses: accesses})
	if err != nil {
		return nil, fmt.Errorf("check which files may be read: %w", err)
	}
	// The search runs, so a root that needs approval has it. That covers the
	// files in it which nothing else protects.
	approved := judgements[0].Decision == events.Ask
	verdicts := make([]bool, len(files))
	for i, j := range judgements[1:] {
		verdicts[i] = j.Decision == events.Allow || approved && j.Decision == events.Ask && !j.Firm && s.holds(files[i])
	}
	return verdicts, nil
}

func (s *screen) holds(f file) bool {
	if !f.isLink() {
		return true
	}
	_, inside := pathname.Below(s.root, workfile.Resolve(s.call, f.path))
	return inside
}

// note tells what was, or may have been, left out.
func (s *screen) note(ctx context.Context) string {
	var notes []string
	if s.refused > 0 {
		notes = append(notes, fmt.Sprintf("Passed over %s that Read may not open freely, such as .env files, keys and links that lead out.",
			prose.Count(s.refused, "file")))
	}
	if policy, err := s.call.Host.Policy(ctx, s.call.Ref); err != nil || restrictsReading(policy) {
		notes = append(notes, "Passed over any files that the user's Read rules restrict.")
	}
	return strings.Join(notes, " ")
}

func restrictsReading(policy events.Policy) bool {
	return slices.ContainsFunc(slices.Concat(policy.Deny, policy.Ask), func(r events.Rule) bool {
		tool, _, _ := strings.Cut(r.Text, "(")
		return slices.Contains(permission.ToolNames(tool), "Read")
	}) || slices.ContainsFunc(policy.Defaults, func(d events.Default) bool {
		return d.Decision != events.Allow && d.Category == "read"
	})
}
