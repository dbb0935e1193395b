package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/internal/scripted"
)

const finished = "All done."

// A script shapes one run. Requests count from 1, over all of its agents.
type script struct {
	calls  int   // replies that call tools, before every agent finishes
	reject int   // a request that fails for good, so that a rule starts a fallback agent
	cuts   []int // requests whose stream breaks off
}

// A model makes up work. Each command that it asks for appends a word of its own
// to the effects file.
type model struct {
	effects string

	mu   sync.Mutex
	rand *rand.Rand
	script
	requests int
	progress []chan struct{}
	words    int
	// unfinished are the words in replies that were cut, which must never run.
	unfinished []string
}

func newModel(seed uint64, effects string) *model {
	return &model{effects: effects, rand: rand.New(rand.NewPCG(seed, 1))}
}

// begin returns channels of which the nth is closed at the run's nth request.
func (m *model) begin(s script) []chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.requests, m.progress = s, 0, make([]chan struct{}, 10)
	for i := range m.progress {
		m.progress[i] = make(chan struct{})
	}
	close(m.progress[0])
	return m.progress
}

func (m *model) reply(r *scripted.Request) scripted.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	if m.requests < len(m.progress) {
		close(m.progress[m.requests])
	}
	switch {
	case slices.Contains(m.cuts, m.requests):
		return m.cut()
	case len(r.Tools) == 0 || strings.Contains(r.LastUser(), "is about to be compacted"):
		return scripted.Say("Several tasks were worked on.")
	case m.requests == m.reject:
		return scripted.Fail(http.StatusBadRequest, `{"error": {"message": "rejected on purpose"}}`)
	case m.calls == 0:
		return scripted.Say(finished)
	}
	m.calls--
	// Clearing old results does not free this text, so only a summary makes room.
	reply := scripted.Say(strings.Repeat("Thinking aloud. ", 200))
	for range 1 + m.rand.IntN(2) {
		reply = scripted.Calls(reply, m.call())
	}
	return reply
}

func (m *model) effect() (word, command string) {
	m.words++
	word = fmt.Sprintf("effect-%d.", m.words)
	return word, fmt.Sprintf("echo %s >>'%s'", word, m.effects)
}

func (m *model) call() scripted.Reply {
	word, command := m.effect()
	switch m.rand.IntN(9) {
	case 0, 1:
		return scripted.Call("Agent", scripted.Args{"prompt": "Do a part, " + word, "run_in_background": m.rand.IntN(2) == 0})
	case 2:
		return scripted.Call("Write", scripted.Args{"file_path": word + "txt", "content": strings.Repeat(word, 500)})
	case 3:
		return scripted.Shell(command + "; exit 1")
	case 4:
		return scripted.Call("Bash", scripted.Args{"command": command + "; sleep 600", "run_in_background": true})
	case 5:
		return scripted.Shell(command + "; sleep 0.05")
	}
	return scripted.Shell(command + "; seq 1200")
}

// cut sends a whole tool call, but not the end of the reply.
func (m *model) cut() scripted.Reply {
	word, command := m.effect()
	m.unfinished = append(m.unfinished, word)
	stream := fmt.Sprintf(`event: message_start
data: {"type":"message_start","message":{"role":"assistant","usage":{"input_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"cut","name":"Bash","input":{}}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":%q}}

event: content_block_stop
data: {"type":"content_block_stop","index":0}

`, fmt.Sprintf(`{"command":%q}`, command))
	sent, reset := stream[:len(stream)-m.rand.IntN(2)*m.rand.IntN(len(stream))], m.rand.IntN(2) == 0
	return scripted.Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, sent)
		if reset {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	}}
}
