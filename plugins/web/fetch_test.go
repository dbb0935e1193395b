package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func loopback(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func TestANameThatLeadsHereIsJudgedByItsNumber(t *testing.T) {
	t.Parallel()
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1) }))
	defer server.Close()
	// The test does its own look-up, so the name never leaves this process.
	address := strings.Replace(server.URL, "127.0.0.1", "docs.localhost", 1)
	for want, decision := range []events.Decision{events.Deny, events.Allow} {
		var judged string
		f := fetcher{loopback, http.ProxyURL(nil), func(_ context.Context, address string, _ bool) (events.Judgement, error) {
			judged = address
			return events.Judgement{Decision: decision}, nil
		}}
		_, err := f.follow(t.Context(), address)
		if judged != "http://127.0.0.1" || int(served.Load()) != want || (err == nil) != (decision == events.Allow) {
			t.Errorf("%s: judged %q, served %d, error %v", decision, judged, served.Load(), err)
		}
	}
}

func TestPages(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat(" ", 2000)
	for _, c := range []struct{ contentType, body, want, not string }{
		{"text/html", `<nav>menu</nav><script>code</script><h1>Title</h1><a href="b">link</a>`, "# Title\n\n[link](BASE/docs/b)", "menu"},
		{"text/html", "<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| 1 | 2 |", "<"},
		{"text/html", `<p>x<img alt="logo" src="data:image/png;base64,AAAA">`, "x", "AAAA"},
		{"text/html", padding + "<p>ação", "ação", "Ã"},
		{"text/html; charset=iso-8859-1", "<p>a\xe7\xe3o", "ação", "\uFFFD"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本", "\uFFFD"},
		{"text/plain", "\xff\xfeh\x00i\x00", "\n\nhi", "\uFEFF"},
		{"application/json", `{"a":"<b>"}`, `{"a":"<b>"}`, "**"},
		{"application/pdf", "%PDF-1.7", "it is application/pdf, and not text", "%PDF"},
		{"image/png", "\x89PNG\x00\x00", "it is image/png", "PNG"},
		{"text/plain", strings.Repeat("é", maxBody), "more bytes: go on with offset 30000]", "Ã"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = w.Write([]byte(c.body))
		}))
		r, err := fetcher{lookup: loopback, proxy: http.ProxyURL(nil)}.follow(t.Context(), server.URL+"/docs/a")
		server.Close()
		if err != nil {
			t.Fatal(err)
		}
		result, err := r.result(t.Context(), 0)
		if err != nil {
			result.Text = err.Error()
		}
		if got := strings.ReplaceAll(result.Text, server.URL, "BASE"); !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
			t.Errorf("%s %.60q gave %.200q", c.contentType, c.body, got)
		}
	}
}
