//go:build linux

package main

import (
	"bytes"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	buffers    = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	modelField = regexp.MustCompile(`"model":\s*"([^"]+)"`)
	streamFlag = regexp.MustCompile(`"stream":\s*true`)
)

// serve plays s on a fresh loopback port.
func serve(s *script) (url string, stop func() error, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: s}
	go func() { _ = server.Serve(l) }() // until it is closed
	return "http://" + l.Addr().String(), server.Close, nil
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	buf.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := buf.ReadFrom(r.Body); err != nil {
		return
	}
	arrived, body := time.Now(), buf.Bytes()

	var render dialect
	switch path := r.URL.Path; {
	case r.Method == http.MethodConnect:
		http.Error(w, "nothing is forwarded", http.StatusForbidden)
		return
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/messages"):
		render = messages
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/chat/completions"):
		render = chatCompletions
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/responses"):
		render = responses
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, "/input_tokens"):
		send(w, false, encode(object{"input_tokens": tokensIn}))
		return
	case strings.HasSuffix(path, "/models"):
		send(w, false, []byte(`{"object":"list","data":[],"models":[],"has_more":false}`))
		return
	default:
		send(w, false, []byte("{}"))
		return
	}

	s.mu.Lock()
	answer, t := s.next(body, arrived)
	// Scripted turns always stream; only side requests, which are short, are
	// searched for the flag.
	stream := t != nil || streamFlag.Match(body)
	data := render(answer, stream)
	if t != nil {
		// Stamped before the write, since the agent may act before it returns.
		t.sent = time.Now()
		s.busy += t.sent.Sub(arrived)
	}
	s.mu.Unlock()
	send(w, stream, data)
}

func send(w http.ResponseWriter, stream bool, data []byte) {
	kind := "application/json"
	if stream {
		kind = "text/event-stream"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // an agent that left fails its checks
}
