package driver

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
)

const (
	maxErrorBytes = 64 << 10
	// pingAfter finds a connection that died silently, so that a retry gets a new one.
	pingAfter = 30 * time.Second
)

// Client returns the HTTP client that all conversations share. It follows no
// redirect, since that could carry a key and a conversation to another host.
var Client = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter}
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return bulkConn{conn}, nil
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: httpurl.Stay,
	}
})

// A bulkConn sends a body in large writes, from a buffer that is used again.
// Without TLS, net/http would make a small one for each request.
type bulkConn struct{ net.Conn }

type bulk [256 << 10]byte

var bulks = sync.Pool{New: func() any { return new(bulk) }}

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := bulks.Get().(*bulk)
	defer bulks.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buffer[:]) // as a plain Writer, it takes the buffer
}

// A Body is a request's bytes in pieces, which are never joined or changed. As
// an SDK's HTTP client it sends itself, and returns a stream or an error.
type Body [][]byte

// Do sends req with b as its body.
func (b Body) Do(req *http.Request) (*http.Response, error) {
	req.ContentLength = 0
	for _, piece := range b {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(b))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	req.Header.Set("Content-Type", "application/json")

	res, err := Client().Do(req)
	if err != nil {
		return nil, err
	}
	kind := res.Header.Get("Content-Type")
	isPage := strings.HasPrefix(kind, "application/json") || strings.HasPrefix(kind, "text/html")
	if res.StatusCode == http.StatusOK && !isPage {
		return res, nil
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes)) // the status alone will do
	if res.StatusCode < http.StatusBadRequest && !HoldsError(text) {
		return nil, events.Errorf(events.CodeRejected, "%s answered %s, and not with a model's stream: check the provider's base URL",
			req.URL.Redacted(), res.Status)
	}
	failure := classify(res.StatusCode, res.Header, text)
	if res.StatusCode == http.StatusNotFound && !strings.Contains(strings.ToLower(failure.Message), "model") {
		failure.Message += " (at " + req.URL.Redacted() + `: check the provider's base URL and type; most compatible servers are "openai-chat")`
	}
	return nil, failure
}
