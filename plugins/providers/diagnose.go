package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

// Diagnose checks a session's model, the tiers in the settings, and every model
// that has been resolved. It asks their providers only for a list of models,
// which is free.
func (c *Catalog) Diagnose(ctx context.Context, sessionModel string) (findings []events.Finding) {
	for _, name := range append([]string{sessionModel}, slices.Sorted(maps.Keys(c.settings.Tiers))...) {
		if _, err := c.Resolve(name); err != nil {
			findings = append(findings, events.Finding{
				Check: cmp.Or(name, "default"), Health: events.Broken, Detail: err.Error(), Remedy: "See docs/models.md for the keys and settings that choose a model.",
			})
		}
	}
	models := map[string]events.Model{}
	c.mu.Lock()
	for _, e := range c.resolved {
		models[e.model.Name] = e.model
	}
	c.mu.Unlock()

	reached := make([]events.Finding, len(models))
	var asking sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(models)) {
		asking.Go(func() { reached[i] = c.providers[models[name].Provider].reach(ctx, models[name]) })
	}
	asking.Wait()
	return append(findings, reached...)
}

// reach quotes neither the answer nor more of the address than its host, since
// either may hold a key.
func (p *provider) reach(ctx context.Context, m events.Model) events.Finding {
	if p.kind == typeReplay {
		return events.Finding{Check: m.Name, Health: events.Healthy, Detail: "replies come from a file"}
	}
	address, _ := url.Parse(p.url) // it was checked when the model was resolved
	finding := func(health events.Health, detail, remedy string) events.Finding {
		return events.Finding{Check: m.Name, Health: health, Detail: address.Scheme + "://" + address.Host + " " + detail, Remedy: remedy}
	}
	where := "providers." + p.name + ".baseUrl"
	if p.moved && p.config.BaseURL == "" {
		where = p.urlEnv
	}
	status, body, err := p.listModels(ctx)
	answer := fmt.Sprintf("%d %s", status, http.StatusText(status))
	listed := gjson.GetBytes(body, "data.#.id")
	switch {
	case err != nil:
		return finding(events.Broken, "cannot be reached: "+err.Error(), "Check that the server is up, the address in "+where+", and HTTPS_PROXY if you need a proxy.")
	case status == http.StatusUnauthorized:
		return finding(events.Broken, "refuses the key: "+answer, "Put a valid key in "+cmp.Or(p.keyEnv, "a variable, and name it in providers."+p.name+".apiKeyEnv")+".")
	case status == http.StatusForbidden:
		return finding(events.Warning, "does not let this key list models: "+answer, "If requests fail too, check the key's rights with the provider.")
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return finding(events.Broken, "answers "+answer, "Try again later, and check the provider's status and your quota.")
	case status != http.StatusOK, !listed.Exists():
		return finding(events.Warning, "answers "+answer+" with no list of models, so the address and key are unconfirmed", "If requests fail, check "+where+"; most end in /v1.")
	// A list may add a date, tag or folder to an id, and llama.cpp serves its model by any name.
	case p.name != "llamacpp" && !slices.ContainsFunc(listed.Array(), func(id gjson.Result) bool { return strings.Contains(id.Str, m.ID) }):
		remedy := "Check the model's id against the provider's list."
		if p.name == "ollama" {
			remedy = "Fetch it: ollama pull " + m.ID
		}
		return finding(events.Warning, "does not list this model", remedy)
	}
	return finding(events.Healthy, fmt.Sprintf("serves it, with a window of %d tokens", m.ContextWindow), "")
}

func (p *provider) listModels(ctx context.Context) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*askLimit, fmt.Errorf("no answer within %v", 2*askLimit))
	defer cancel()
	address, header := p.url+"/models", http.Header{}
	if p.kind == typeAnthropic {
		address = serverRoot(p.url) + "/v1/models?limit=1000"
		header.Set("Anthropic-Version", "2023-06-01")
		header.Set("X-Api-Key", p.key)
	} else if p.key != "" {
		header.Set("Authorization", "Bearer "+p.key)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	req.Header = header
	res, err := driver.Client().Do(req)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // without the address
	}
	defer res.Body.Close()
	body, err = io.ReadAll(io.LimitReader(res.Body, maxInfoBytes))
	return res.StatusCode, body, err
}
