package mcp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A receipt counts the messages of one request that the server may have acted
// on. A request may be made again only while that is zero. Errors cannot tell:
// when a session breaks, all its open requests fail alike.
type receipt struct{ sent atomic.Int32 }

type receiptKey struct{}

func receiptOf(ctx context.Context) *receipt {
	if r, ok := ctx.Value(receiptKey{}).(*receipt); ok {
		return r
	}
	return &receipt{}
}

// headers is the HTTP transport to one server. The SDK follows no redirect to
// another origin, so they reach no one else.
type headers map[string]string

func (h headers) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if request.Method != http.MethodPost {
		return http.DefaultTransport.RoundTrip(request)
	}
	r := receiptOf(request.Context())
	r.sent.Add(1)
	response, err := http.DefaultTransport.RoundTrip(request)
	if turnedAway(response, err) {
		r.sent.Add(-1)
	}
	return response, err
}

// turnedAway reports whether a request surely did not run. A forgotten session
// should be answered with 404, and by many servers is with 400.
func turnedAway(response *http.Response, err error) bool {
	if err != nil {
		return unreachable(err)
	}
	return response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest
}

func unreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// newTransport also returns what turns the transport's errors into the user's.
func newTransport(name string, c config) (_ mcp.Transport, explain func(error) error) {
	client := &http.Client{Transport: headers(c.Headers)}
	switch c.transport() {
	case streamable:
		return &mcp.StreamableClientTransport{Endpoint: c.URL, HTTPClient: client}, withoutURL
	case sse:
		return &mcp.SSEClientTransport{Endpoint: c.URL, HTTPClient: client}, withoutURL
	default:
		server := &child{name: name, config: c}
		return server, server.explain
	}
}

// withoutURL drops the address from an error, since it may hold a key.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
