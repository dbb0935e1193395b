package scripted

import (
	"encoding/json"
	"net/http"
	"sync"
)

// A Reply is the answer to one request.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Thinking is sent signed for the model that was asked. It is refused if
	// it comes back altered or to another model.
	Thinking string
	// Deltas is how many pieces the text and each call's arguments come in.
	Deltas int
	// Truncated reports that the reply hit the output limit.
	Truncated bool
	// Usage replaces the estimate that is made from the request's size.
	Usage *Usage

	// Status, if set, makes the reply an HTTP error with Body.
	Status int
	Body   string
	Header http.Header

	// Before runs when the request arrives.
	Before func(*Request)
	// Hold keeps the answer back until it is closed.
	Hold <-chan struct{}
	// Raw writes the whole answer itself.
	Raw http.HandlerFunc
}

// A ToolCall is a call in a reply or in a request's history.
type ToolCall struct {
	ID        string // in a reply, the server picks one if it is empty
	Name      string
	Arguments string // in a reply, it need not be JSON
}

// Usage is the token count that a reply reports. The kinds do not overlap.
type Usage struct{ Input, Output, CacheRead, CacheWrite int }

// Args are the arguments of a tool call.
type Args map[string]any

// Say replies with text.
func Say(text string) Reply { return Reply{Text: text} }

// Call replies with one tool call.
func Call(tool string, args Args) Reply {
	if args == nil {
		args = Args{}
	}
	return Reply{Calls: []ToolCall{{Name: tool, Arguments: encode(args)}}}
}

// Calls joins the texts and calls of several replies into one.
func Calls(replies ...Reply) Reply {
	var all Reply
	for _, r := range replies {
		all.Text += r.Text
		all.Calls = append(all.Calls, r.Calls...)
	}
	return all
}

// Shell replies with a call of Bash for each command.
func Shell(commands ...string) (all Reply) {
	for _, command := range commands {
		all = Calls(all, Call("Bash", Args{"command": command}))
	}
	return all
}

// Read replies with a call of Read.
func Read(path string) Reply { return Call("Read", Args{"file_path": path}) }

// Write replies with a call of Write.
func Write(path, content string) Reply {
	return Call("Write", Args{"file_path": path, "content": content})
}

// GiveUp replies with a call of GiveUp, which fails the task.
func GiveUp(reason string) Reply { return Call("GiveUp", Args{"reason": reason}) }

// Never is a reply that is held back until the client hangs up or the test ends.
func Never() Reply { return Reply{Hold: make(chan struct{})} }

// Fail replies with an HTTP error.
func Fail(status int, body string) Reply { return Reply{Status: status, Body: body} }

// Held keeps a reply back until release is called. asked closes when the first
// request for it arrives.
func Held(r Reply) (_ Reply, asked <-chan struct{}, release func()) {
	arrived, hold := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(arrived) })
	r.Before, r.Hold = func(*Request) { announce() }, hold
	return r, arrived, func() { close(hold) }
}

// stopReason picks among a protocol's three words.
func (r Reply) stopReason(truncated, calls, done string) string {
	switch {
	case r.Truncated:
		return truncated
	case len(r.Calls) > 0:
		return calls
	}
	return done
}

// pieces splits text into at most r.Deltas parts, between characters.
func (r Reply) pieces(text string) []string {
	runes := []rune(text)
	n := min(max(r.Deltas, 1), len(runes))
	parts := make([]string, n)
	for i := range parts {
		parts[i] = string(runes[i*len(runes)/n : (i+1)*len(runes)/n])
	}
	return parts
}

// An object is JSON in the making.
type object = map[string]any

func encode[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
