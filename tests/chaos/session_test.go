package chaos_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

const (
	// The window is small, so that a session is compacted many times.
	settings = `{"model": "anthropic/m", "models": {"anthropic/m": {"contextWindow": 16000, "inputPrice": 1, "outputPrice": 1}}, "maxBudgetUsd": 1000}`
	rules    = `{"version": 1, "defaultCooldownMs": 0, "defaultDedupWindowMs": 0, "rules": [
		{"id": "again", "trigger": {"event": "TaskCompleted", "outcome": "failed"}, "actions": [{"type": "spawn_fallback_agent"}]},
		{"id": "tell", "trigger": {"event": "PostToolUseFailure"}, "actions": [{"type": "notify_team"}]}]}`
)

// A session is one conversation, with a run of verboo for each prompt.
type session struct {
	*e2e.World
	plan
	rand  *rand.Rand
	model *model
	audit *audit
	tally tally
}

// TestSession is what TestChaos runs in each namespace.
func TestSession(t *testing.T) {
	s := &session{tally: tally{}}
	if json.Unmarshal([]byte(os.Getenv(planVariable)), &s.plan) != nil {
		t.Skip("TestChaos runs it")
	}
	s.requireIsolation(t)
	s.World, s.rand = e2e.New(t), rand.New(rand.NewPCG(s.Seed, 0))
	s.Env["TMPDIR"] = s.Disk
	s.Settings(settings)
	s.Write(".verboo/hook-chains.json", rules)
	s.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall"}]}`)
	s.Commit()
	s.model = newModel(s.Seed, filepath.Join(s.Safe, "effects"))
	s.Model.Handle(s.model.reply)
	s.audit = &audit{World: s.World, model: s.model, recorded: map[string]bool{}}

	s.runQuietly("Begin.")
	for i := range s.Tasks {
		s.runTask(i)
		if t.Failed() {
			t.Fatal(s.audit.story())
		}
	}
	s.runQuietly("Sum up.", "--continue")
	s.audit.afterAll(s.tally, s.run("team", "inbox", "--all", "--json", "--trust-project").Wait().Want(0).Stdout)
	if t.Failed() {
		t.Fatal(s.audit.story())
	}
	s.tally["sessions, all resumed"]++
	counts, err := json.Marshal(s.tally)
	e2e.NoError(t, err)
	e2e.NoError(t, os.WriteFile(s.tallyFile(), counts, 0o600))
}

func (s *session) run(args ...string) *e2e.Process { return s.Launch(s.Command(s.Verboo, args...)) }

func (s *session) prompt(text string, flags ...string) *e2e.Process {
	return s.run(append([]string{"run", "-p", text, e2e.Bypass, "--hook-chains", "--trust-project"}, flags...)...)
}

// runQuietly has no faults and no work, so it must succeed.
func (s *session) runQuietly(prompt string, flags ...string) {
	s.model.begin(script{})
	if r := s.prompt(prompt, flags...).Wait(); r.Code != 0 || !strings.Contains(r.Stdout, finished) {
		s.T.Fatalf("the session does not go on after %q: %+v\n%s", prompt, r, s.audit.story())
	}
	s.awaitNoProcess()
	s.audit.afterRun()
}

// runTask deals two faults, so that over a session each kind meets the others.
func (s *session) runTask(i int) {
	faults := []fault{faultAt(s.rand, kinds[(i+int(s.Seed))%len(kinds)]), faultAt(s.rand, kinds[s.rand.IntN(len(kinds))])}
	work := script{calls: 4 + s.rand.IntN(5), reject: s.rand.IntN(2) * (1 + s.rand.IntN(4))}
	for _, f := range faults {
		if f.kind == cutStream {
			work.cuts = append(work.cuts, f.request+1)
		}
	}
	prompt := fmt.Sprintf("Do task %d.", i)
	s.T.Logf("%s %+v, with %+v", prompt, work, faults)
	progress := s.model.begin(work)
	process := s.prompt(prompt, "--continue")
	stop := s.inflict(faults, process, progress)
	r := process.Wait()
	dealt := stop()
	for _, kind := range dealt {
		s.tally[string(kind)]++
	}
	s.tally["prompts with faults"]++
	s.T.Logf("dealt %q; exit status %d: %s", dealt, r.Code, r.Stderr)

	switch survivable := !slices.Contains(dealt, killKernel) && !slices.Contains(dealt, fillDisk); {
	case strings.Contains(r.Stderr, "goroutine "):
		s.T.Error("verboo panicked")
	case r.Code == 0:
		s.tally["prompts that succeeded all the same"]++
	case survivable:
		s.T.Error("the task failed, though a retry, restart or fallback agent could have saved it")
	case !slices.Contains(dealt, killKernel) && !strings.Contains(r.Stderr, "no space left"):
		s.T.Error("the task failed without naming the full disk")
	}
	s.awaitNoProcess()
	s.audit.afterRun()
}
