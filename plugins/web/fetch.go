package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	fetchName    = "WebFetch"
	maxRedirects = 10
	maxBody      = 5 << 20
	// requestTimeout bounds one request, with its body.
	requestTimeout = 30 * time.Second
	userAgent      = "verboo"
)

type fetchInput struct {
	URL    string `json:"url"`
	Offset int    `json:"offset"`
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// A fetcher follows one address to its page.
type fetcher struct {
	lookup lookupFunc
	proxy  func(*http.Request) (*url.URL, error)
	// judge has the gate judge an address, and put it to the user if ask is set.
	judge func(ctx context.Context, address string, ask bool) (events.Judgement, error)
}

// A response has been read to its end, or to maxBody.
type response struct {
	*http.Response
	body []byte
}

func fetch(lookup lookupFunc) func(context.Context, *sdk.Call, fetchInput) (events.ToolResult, error) {
	return func(ctx context.Context, call *sdk.Call, in fetchInput) (events.ToolResult, error) {
		f := fetcher{lookup, http.ProxyFromEnvironment, func(ctx context.Context, address string, ask bool) (events.Judgement, error) {
			access := events.Access{Tool: fetchName, Reaches: address, Effect: events.EffectReads}
			judgements, err := call.Host.Check(ctx, events.CheckRequest{Ref: call.Ref, Accesses: []events.Access{access}, Ask: ask})
			if err != nil {
				return events.Judgement{}, err
			}
			return judgements[0], nil
		}}
		r, err := f.follow(ctx, in.URL)
		if err != nil {
			return events.ToolResult{}, err
		}
		return r.result(ctx, in.Offset)
	}
}

// follow starts at an address that has passed the gate, and has it judge each redirect.
func (f fetcher) follow(ctx context.Context, address string) (*response, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	approved := map[string]bool{strings.ToLower(u.Hostname()): true}
	for hop := range maxRedirects + 1 {
		if !isWeb(u) {
			return nil, fmt.Errorf("%s is not an http or https address", u.Redacted())
		}
		if hop > 0 {
			if err := f.permit(ctx, u, approved); err != nil {
				return nil, fmt.Errorf("the redirect to %s was not followed: %w", u.Redacted(), err)
			}
		}
		r, err := f.get(ctx, u, approved)
		if err != nil || r.StatusCode/100 != 3 || r.Header.Get("Location") == "" {
			return r, err
		}
		if u, err = r.Location(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("gave up after %d redirects", maxRedirects)
}

// permit asks about a host once in a call. Deny rules hold every time.
func (f fetcher) permit(ctx context.Context, u *url.URL, approved map[string]bool) error {
	host := strings.ToLower(u.Hostname())
	judgement, err := f.judge(ctx, u.String(), !approved[host])
	if err == nil && judgement.Decision == events.Deny {
		err = judgement.Refusal()
	}
	approved[host] = err == nil
	return err
}

func (f fetcher) get(ctx context.Context, u *url.URL, approved map[string]bool) (*response, error) {
	request := &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{
		"Accept": {"text/markdown, text/html;q=0.9, */*;q=0.8"},
	}}
	transport := &http.Transport{Proxy: f.proxy, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	if proxy, _ := transport.Proxy(request); proxy == nil { // a proxy looks names up itself
		addresses, err := f.resolve(ctx, u, approved)
		if err != nil {
			return nil, err
		}
		transport.DialContext = dialOnly(addresses)
	}
	return send(ctx, transport, request)
}

// resolve looks a host up. Approving a name does not approve this machine or its
// network, so if the name leads there, the gate judges the number too.
func (f fetcher) resolve(ctx context.Context, u *url.URL, approved map[string]bool) ([]netip.Addr, error) {
	host := u.Hostname()
	addresses, err := f.lookup(ctx, "ip", host)
	if _, notNumber := netip.ParseAddr(host); err != nil || notNumber == nil || strings.EqualFold(host, "localhost") {
		return addresses, err
	}
	if public := slices.DeleteFunc(slices.Clone(addresses), isLocal); len(public) > 0 || len(addresses) == 0 {
		return public, nil
	}
	number := slices.MinFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap()
	direct := *u
	direct.Host = number.String()
	if number.Is6() {
		direct.Host = "[" + direct.Host + "]"
	}
	if err := f.permit(ctx, &direct, approved); err != nil {
		return nil, fmt.Errorf("%s leads to the local address %s: %w", host, number, err)
	}
	return []netip.Addr{number}, nil
}

func isLocal(a netip.Addr) bool {
	a = a.Unmap()
	return !a.IsGlobalUnicast() || a.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(a)
}

// dialOnly connects to the addresses that were judged, so that a second look-up
// cannot lead elsewhere.
func dialOnly(addresses []netip.Addr) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, target string) (conn net.Conn, err error) {
		_, port, _ := net.SplitHostPort(target)
		err = errors.New("the host has no address")
		dialer := net.Dialer{Timeout: requestTimeout / 5}
		for _, a := range addresses {
			if conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(a.Unmap().String(), port)); err == nil {
				break
			}
		}
		return conn, err
	}
}

// send makes one request, and follows no redirect.
func send(ctx context.Context, transport http.RoundTripper, request *http.Request) (*response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, events.Errorf(events.CodeTimeout, "timeout: %s took more than %v", request.URL.Host, requestTimeout))
	defer cancel()
	request.Header.Set("User-Agent", userAgent)
	client := http.Client{Transport: transport, CheckRedirect: httpurl.Stay}
	r, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer r.Body.Close()
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody))
	return &response{r, body}, err
}
