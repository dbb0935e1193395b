package compactor_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// randomTurn has steps of parallel calls, some of which fail, and signed thinking.
func randomTurn(random *rand.Rand, turn int) (replies []scripted.Reply) {
	calls := []scripted.Reply{scripted.Read("f"), scripted.Read("missing"), scripted.Call("NoSuchTool", nil), {Calls: []scripted.ToolCall{{Name: "Read", Arguments: `{"file_`}}}}
	for range random.IntN(3) {
		var step scripted.Reply
		for range []int{1, 3, 3}[random.IntN(3)] {
			step = scripted.Calls(step, calls[random.IntN(len(calls))])
		}
		step.Text, step.Thinking = strings.Repeat("Looking.", random.IntN(2)), strings.Repeat("Hm.", random.IntN(2))
		replies = append(replies, step)
	}
	return append(replies, scripted.Say(fmt.Sprintf("answer-%d.", turn)))
}

// The scripted model fails the test if any request is malformed.
func TestEveryCutOfRandomHistories(t *testing.T) {
	t.Parallel()
	const turns = 4
	for seed, protocol := range []string{"anthropic", "openai", "openai-chat", "anthropic"} {
		t.Run(fmt.Sprint(seed, protocol), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			w := newWorld(t, 200_000)
			w.Settings(fmt.Sprintf(`{"model": "p/m", "models": {"p/m": {"contextWindow": 200000}},
				"providers": {"p": {"type": %q, "baseUrl": %q, "apiKeyEnv": "ANTHROPIC_API_KEY"}}}`, protocol, w.Model.URL))
			w.Write("f", "text")
			s := w.Open()
			for turn := 1; turn <= turns; turn++ {
				w.turn(s, fmt.Sprintf("ask-%d.", turn), randomTurn(random, turn)...)
			}
			for cut := 1; cut <= turns; cut++ {
				for _, side := range []string{"up_to", "from"} {
					s.Submit(fmt.Sprint("/compact ", side, " ", cut))
					r := w.turn(s, "probe")
					for turn := 1; turn <= turns; turn++ {
						if kept := side == "up_to" && turn > cut || side == "from" && turn < cut; kept != r.Contains(fmt.Sprintf("answer-%d.", turn)) {
							t.Errorf("%s %d: turn %d should be kept: %v", side, cut, turn, kept)
						}
					}
					s.Submit([]string{"/compact", "/compact up_to 1", "/compact from 1"}[random.IntN(3)])
					w.turn(s, "probe")
					s.Submit("/compact undo")
					s.Submit("/compact undo")
				}
			}
			s.Submit("/compact up_to 2")
			s.Submit("/compact from 2")
			s.Close()
			w.has(w.turn(w.Open("--continue"), "resumed"), "answer-3.")
		})
	}
}

// Here the window fills at each step in turn, so the cut falls inside a turn.
func TestEveryStepOfARandomTurn(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 1))
	w := newWorld(t, 200_000)
	w.Write("f", "text")
	var steps []scripted.Reply
	for len(steps) < 5 {
		turn := randomTurn(random, 0)
		steps = append(steps, turn[:len(turn)-1]...)
	}
	for full := range steps {
		for i, step := range steps {
			if i == full || i == (full+2)%len(steps) {
				step = reporting(170_000, step)
			}
			w.step(step)
		}
		w.Headless("THE-REQUEST").Want(0)
		w.has(w.Model.Last(), "THE-REQUEST", "THE-SUMMARY")
		w.Headless("resumed", "--continue").Want(0)
	}
	if n := len(w.Events(events.HistoryRewritten)); n != 2*len(steps) {
		t.Errorf("%d rewrites", n)
	}
}
