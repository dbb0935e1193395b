package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

// site has a page, and a redirect to it under the server's other name.
func site(t *testing.T) (address string, served *atomic.Int32) {
	served = &atomic.Int32{}
	return e2e.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			served.Add(1)
			fmt.Fprint(w, "<html><h1>Olá</h1>")
		case "/away":
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/page", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}), served
}

func fetch(address string) scripted.Reply {
	return scripted.Call("WebFetch", scripted.Args{"url": address, "prompt": "what does it say?"})
}

func result(w *e2e.World) string { return w.Model.Last().LastResult().Text }

func TestFetchAsksOnceForEachDomain(t *testing.T) {
	t.Parallel()
	address, served := site(t)
	w := e2e.New(t, fetch(address+"/page"), fetch(address+"/page"), fetch(address+"/away"), scripted.Say("done"))
	s := w.Open()
	s.Submit("read")
	first := s.Question()
	if !slices.Equal(first.Rules, []string{"WebFetch(domain:127.0.0.1)"}) || served.Load() > 0 {
		t.Errorf("it offers %v, after %d requests", first.Rules, served.Load())
	}
	first.Answer(events.Answer{Yes: true, Always: true})
	second := s.Question()
	e2e.Contains(t, strings.Join(second.Rules, " "), "domain:localhost")
	second.Answer(events.Answer{})
	s.Settled()
	e2e.Contains(t, w.Model.Requests()[2].LastResult().Text, "# Olá")
	e2e.Contains(t, result(w), "was not followed")
	if served.Load() != 2 {
		t.Errorf("the page was served %d times", served.Load())
	}
}

func TestFetchInPlanMode(t *testing.T) {
	t.Parallel()
	address, served := site(t)
	w := e2e.New(t, scripted.Calls(fetch(address+"/page"), fetch(address+"/away"), fetch(address+"/loop"), fetch(address+"/gone")), scripted.Say("done"))
	w.Settings(`{"permissions": {"allow": ["WebFetch"], "deny": ["WebFetch(domain:localhost)"]}}`)
	w.Headless("read", "--permission-mode=plan")
	for i, want := range []string{"# Olá", "was not followed", "10 redirects", "404 Not Found"} {
		e2e.Contains(t, w.Model.Requests()[1].Results()[i].Text, want)
	}
	if served.Load() != 1 {
		t.Errorf("the page was served %d times", served.Load())
	}
}

func TestSearchEngines(t *testing.T) {
	t.Parallel()
	const key = "brave-dummy-key-0123456789"
	address := e2e.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		hits := fmt.Sprintf(`[{"title": %q, "url": "https://docs.example.org/a", "description": "a <strong>hit</strong> &amp; more"},
			{"title": "BLOCKED", "url": "https://www.example.net/b"}]`, r.FormValue("q"))
		switch {
		case r.URL.Path == "/search" && r.FormValue("format") == "json":
			fmt.Fprintf(w, `{"results": %s}`, strings.Replace(hits, "description", "content", 1))
		case r.URL.Path == "/brave" && r.Header.Get("X-Subscription-Token") == key:
			fmt.Fprintf(w, `{"web": {"results": %s}}`, hits)
		default:
			http.NotFound(w, r)
		}
	})
	for kind, path := range map[string]string{"searxng": "/", "brave": "/brave"} {
		w := e2e.New(t, scripted.Call("WebSearch", scripted.Args{"query": "ação & C#", "blocked_domains": []string{"example.net"}}), scripted.Say("done"))
		w.Env["BRAVE_API_KEY"] = key
		w.Settings(fmt.Sprintf(`{"webSearch": {"type": %q, "url": %q}}`, kind, address+path))
		w.Headless("search", "--permission-mode=plan", "--allowedTools", "WebSearch")
		e2e.Contains(t, result(w), "1. ação & C#", "https://docs.example.org/a", "a hit & more")
		if strings.Contains(result(w), "BLOCKED") {
			t.Errorf("%s: %s", kind, result(w))
		}
	}
}

func TestTheProviderSearchesByDefault(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Call("WebSearch", scripted.Args{"query": "THE-QUERY"}), scripted.Say("THE-HITS"), scripted.Say("done"))
	untrusted := e2e.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("an untrusted project chose the engine") })
	w.Write(".verboo/settings.json", fmt.Sprintf(`{"webSearch": {"type": "searxng", "url": %q}}`, untrusted))
	w.Headless("search", "--allowedTools", "WebSearch").Want(0)
	if asked := w.Model.Requests()[1]; !slices.Equal(asked.Tools, []string{"web_search"}) || asked.LastUser() != "THE-QUERY" || result(w) != "THE-HITS" {
		t.Errorf("it sent %q with %v, and got %q", asked.LastUser(), asked.Tools, result(w))
	}
}
