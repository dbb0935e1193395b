package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const maxHits, snippetBytes = 10, 500

// An engine is what answers searches.
type engine struct {
	Type      string `json:"type"`
	URL       string `json:"url"`
	APIKeyEnv string `json:"apiKeyEnv"`
}

type searchInput struct {
	Query   string   `json:"query"`
	Allowed []string `json:"allowed_domains"`
	Blocked []string `json:"blocked_domains"`
}

type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Content     string `json:"content"`     // SearXNG's
	Description string `json:"description"` // Brave's
}

func (e *engine) search(ctx context.Context, call *sdk.Call, in searchInput) (events.ToolResult, error) {
	if strings.TrimSpace(in.Query) == "" {
		return events.ToolResult{}, errors.New("the query is empty")
	}
	if e.Type == "provider" {
		return askProvider(ctx, call, in)
	}
	hits, err := e.hits(ctx, in.withOperators())
	if err != nil {
		return events.ToolResult{}, fmt.Errorf("search with %s: %w", e.Type, err)
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool {
		return within(h.URL, in.Blocked) || len(in.Allowed) > 0 && !within(h.URL, in.Allowed)
	})
	var rows []string
	for i, h := range hits[:min(len(hits), maxHits)] {
		rows = append(rows, fmt.Sprintf("%d. %s\n%s\n%s", i+1, plain(h.Title), h.URL, plain(cmp.Or(h.Content, h.Description))))
	}
	return sdk.Text(cmp.Or(strings.Join(rows, "\n\n"), "No results."))
}

func askProvider(ctx context.Context, call *sdk.Call, in searchInput) (events.ToolResult, error) {
	done, err := call.Host.Complete(ctx, events.CompleteRequest{
		Ref: call.Ref, Purpose: "web_search", WebSearch: true, MaxOutput: 4000, Prompt: in.withOperators(),
		System: "Search the web for the user's query, keeping to any site: and -site: terms. List the best results, each with its title, its full URL and what it says about the query.",
	})
	if events.CodeOf(err) == events.CodeRejected {
		err = fmt.Errorf("%w; the webSearch setting can name a SearXNG or Brave endpoint instead", err)
	}
	return events.ToolResult{Text: cmp.Or(done.Text, "No results.")}, err
}

func (in searchInput) withOperators() string {
	query := in.Query
	if len(in.Allowed) > 0 {
		query += " site:" + strings.Join(in.Allowed, " OR site:")
	}
	for _, domain := range in.Blocked {
		query += " -site:" + domain
	}
	return query
}

func (e *engine) hits(ctx context.Context, query string) ([]hit, error) {
	u, err := url.Parse(e.URL)
	if err != nil {
		return nil, err
	}
	header, parameters := http.Header{"Accept": {"application/json"}}, u.Query()
	parameters.Set("q", query)
	if e.Type == "brave" {
		key := strings.TrimSpace(os.Getenv(e.APIKeyEnv))
		if key == "" {
			return nil, fmt.Errorf("%s is not set", e.APIKeyEnv)
		}
		header.Set("X-Subscription-Token", key)
	} else {
		parameters.Set("format", "json")
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/search") + "/search"
	}
	u.RawQuery = parameters.Encode()
	r, err := send(ctx, http.DefaultTransport, &http.Request{Method: http.MethodGet, URL: u, Header: header})
	if err != nil {
		return nil, err
	}
	if r.StatusCode == http.StatusForbidden && e.Type == "searxng" {
		return nil, fmt.Errorf("%s answered %s: its search.formats must list json", u.Host, r.Status)
	}
	if r.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %s", u.Host, r.Status, plain(string(r.body)))
	}
	type results struct {
		Results []hit `json:"results"`
	}
	var answer struct {
		results
		Web results `json:"web"`
	}
	if err := wire.Unmarshal(r.body, &answer); err != nil {
		return nil, fmt.Errorf("the answer of %s is not a list of results: %w", u.Host, err)
	}
	return append(answer.Results, answer.Web.Results...), nil
}

// within reports whether an address is at one of the domains, or below one.
func within(address string, domains []string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.ContainsFunc(domains, func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+strings.ToLower(strings.Trim(domain, "*./ ")))
	})
}

// plain makes a short line of a snippet, in which Brave marks the query's words.
func plain(snippet string) string {
	snippet = html.UnescapeString(strings.NewReplacer("<strong>", "", "</strong>", "").Replace(snippet))
	return clip.Cut(prose.OneLine(snippet), snippetBytes)
}
