package wide

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// markdown returns a text of about that many tokens.
func markdown(tokens int) string {
	const part = "Some **bold** words, and `code` too.\n\n```go\nfunc f(n int) int {\n\treturn n + 1\n}\n```\n\n"
	return strings.Repeat(part, tokens*4/len(part))
}

// BenchmarkStream has a text, and then a call of Write, come a token at a time with no pause.
func BenchmarkStream(b *testing.B) {
	eachProtocol(b, func(b *testing.B, model string) {
		sizes(b, "tokens", 3000, func(b *testing.B, n int) {
			reply := scripted.Call("Write", scripted.Args{"file_path": "notes.md", "content": markdown(n)})
			reply.Text, reply.Deltas = markdown(n), n
			measure(b, newWorld(b, ""), headless, []scripted.Reply{reply, scripted.Shell("rm -v notes.md")}, "removed", model, e2e.Bypass)
		})
	})
}

// BenchmarkPacedStream has a token come each millisecond, so that each wakes verboo.
func BenchmarkPacedStream(b *testing.B) {
	paced := func(name string, run way, flags ...string) {
		b.Run(name, func(b *testing.B) {
			e2e.Build(b, "./cmd/verboo-tui")
			sizes(b, "tokens", 400, func(b *testing.B, n int) {
				reply := scripted.Reply{Raw: func(w http.ResponseWriter, _ *http.Request) {
					const chunk = `data: {"choices": [{"delta": {"content": %q}, "finish_reason": %s}]}` + "\n\n"
					for text := markdown(n); text != ""; text = text[min(4, len(text)):] {
						fmt.Fprintf(w, chunk, text[:min(4, len(text))], "null")
						_ = http.NewResponseController(w).Flush() // a client that has gone fails the run
						time.Sleep(time.Millisecond)
					}
					fmt.Fprintf(w, chunk+"data: [DONE]\n\n", answer, `"stop"`)
				}}
				measure(b, newWorld(b, ""), run, []scripted.Reply{reply}, "", append(flags, "--model=chat/m")...)
			})
		})
	}
	paced("text", headless)
	paced("stream-json", headless, "--output-format=stream-json")
	paced("serve", served)
	paced("terminal", terminal)
}
