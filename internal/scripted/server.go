// Package scripted is a strict stand-in for a model provider, for tests. It
// serves scripted replies on loopback, over Anthropic Messages, OpenAI Responses
// and Chat Completions, and keeps every request. A malformed history, or a
// request that no script expects, gets a 400 and fails the test.
package scripted

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const waitLimit = time.Minute

// A Server is a scripted model. Its methods may be called at any time.
type Server struct {
	// URL is the base address, to be used with or without "/v1".
	URL string

	t       testing.TB
	closing chan struct{}

	mu       sync.Mutex
	main     []Reply
	threads  []thread
	fallback func(*Request) Reply
	window   int
	requests []*Request
	arrived  chan struct{} // closed and replaced at each request
}

type thread struct {
	marker  string
	replies []Reply
}

// A protocol reads and writes one wire format.
type protocol struct {
	parse    func(*Request) error
	stream   func(send func(event string, data object), req *Request, reply Reply)
	overflow func(tokens, window int) object
	end      string
}

var protocols = map[string]protocol{
	"messages":    {parseMessages, streamMessages, messagesOverflow, ""},
	"responses":   {parseResponses, streamResponses, openAIOverflow, ""},
	"completions": {parseChat, streamChat, openAIOverflow, "data: [DONE]\n\n"},
}

// New starts a server that gives the replies in order and stops with the test.
func New(t testing.TB, replies ...Reply) *Server {
	s := &Server{t: t, main: replies, closing: make(chan struct{}), arrived: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Add appends replies to the main script.
func (s *Server) Add(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.main = slices.Concat(s.main, replies)
}

// Thread adds replies for the conversations whose first user message holds
// marker. Those never draw on the main script.
func (s *Server) Thread(marker string, replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threads = append(s.threads, thread{marker, replies})
}

// Handle has f answer the requests that no script has a reply for. Calls of f
// may overlap.
func (s *Server) Handle(f func(*Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fallback = f
}

// SetWindow makes requests of more than that many Tokens overflow. They are
// recorded, use up no reply and do not fail the test. Zero means no limit.
func (s *Server) SetWindow(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = tokens
}

// Requests returns the requests so far, in order of arrival.
func (s *Server) Requests() []*Request { return s.WaitRequests(0) }

// Last returns the latest request.
func (s *Server) Last() *Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// WaitRequests is Requests, once there are at least n.
func (s *Server) WaitRequests(n int) []*Request {
	s.t.Helper()
	limit := time.After(waitLimit)
	for {
		s.mu.Lock()
		requests, arrived := slices.Clone(s.requests), s.arrived
		s.mu.Unlock()
		if len(requests) >= n {
			return requests
		}
		select {
		case <-arrived:
		case <-limit:
			s.t.Fatalf("scripted model: got %d requests, want %d", len(requests), n)
		}
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	proto, ok := protocols[path.Base(r.URL.Path)]
	if !ok {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client went away
	}
	hungUp := make(chan struct{})
	req := &Request{Path: r.URL.Path, Header: r.Header, Body: body, Time: time.Now(), HungUp: hungUp}
	reply, number := s.choose(proto, req)
	if reply.Before != nil {
		reply.Before(req)
	}
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-s.closing:
			return
		case <-r.Context().Done():
			close(hungUp)
			return
		}
	}
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, reply.Body)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Raw != nil {
		reply.Raw(w, r)
		if r.Context().Err() != nil {
			close(hungUp)
		}
		return
	}
	proto.stream(func(event string, data object) {
		if event != "" {
			data["type"] = event
			fmt.Fprintf(w, "event: %s\n", event)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(data))
	}, req, complete(reply, req, number))
	fmt.Fprint(w, proto.end)
}

// choose records a request, and returns its reply and its number.
func (s *Server) choose(proto protocol, req *Request) (Reply, int) {
	err := errors.Join(proto.parse(req), req.check())

	s.mu.Lock()
	s.requests = append(s.requests, req)
	close(s.arrived)
	s.arrived = make(chan struct{})
	number, window, answer := len(s.requests), s.window, s.fallback
	overflows := window > 0 && req.Tokens() > window
	if err == nil && !overflows {
		if script := s.scriptFor(req); len(*script) > 0 {
			next := (*script)[0]
			*script = (*script)[1:]
			answer = func(*Request) Reply { return next }
		}
	}
	s.mu.Unlock()

	switch {
	case err != nil:
	case overflows:
		return Fail(http.StatusBadRequest, encode(proto.overflow(req.Tokens(), window))), number
	case answer != nil:
		return answer(req), number
	default:
		err = fmt.Errorf("no reply is scripted (last user text %.300q, last result %.300q)", req.LastUser(), req.LastResult().Text)
	}
	s.t.Errorf("scripted model: request %d: %v", number, err)
	return Fail(http.StatusBadRequest, encode(invalid(err.Error()))), number
}

func (s *Server) scriptFor(req *Request) *[]Reply {
	script := &s.main
	for i := range s.threads {
		if t := &s.threads[i]; strings.Contains(req.Messages[0].Text, t.marker) {
			script = &t.replies
			if len(t.replies) > 0 {
				break
			}
		}
	}
	return script
}

// complete fills in what a script may leave out.
func complete(reply Reply, req *Request, number int) Reply {
	reply.Calls = slices.Clone(reply.Calls)
	output := len(reply.Text) + len(reply.Thinking)
	for i, call := range reply.Calls {
		output += len(call.Arguments)
		if call.ID == "" {
			reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", number, i+1)
		}
	}
	if reply.Usage == nil {
		reply.Usage = &Usage{Input: req.Tokens(), Output: output/4 + 1}
	}
	return reply
}

func invalid(message string) object {
	return object{"type": "error", "error": object{"type": "invalid_request_error", "message": message}}
}
