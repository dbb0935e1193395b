package providers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/providers/internal/driver"
)

const (
	askLimit     = 5 * time.Second
	maxInfoBytes = 16 << 20
)

// A server is the own API of Ollama or llama.cpp.
type server struct{ root, key string }

func (p *provider) server() server { return server{serverRoot(p.url), p.key} }

// askServer fills in what a local server says of a model. A server that runs
// but does not say is no error: an overflow will reveal its window.
func (p *provider) askServer(t *driver.Target) error {
	var err error
	switch p.name {
	case "ollama":
		err = askOllama(p.server(), t)
	case "llamacpp":
		err = askLlamaCpp(p.server(), t)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("the server is not running: %w", op)
	}
	return nil
}

func askLlamaCpp(s server, t *driver.Target) error {
	props, err := ask[struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities map[string]bool `json:"modalities"`
	}](context.Background(), s, "/props?model="+url.QueryEscape(t.ID), "", askLimit)
	t.ContextWindow, t.Blind = props.Settings.Window, props.Modalities != nil && !props.Modalities["vision"]
	return err
}

// ask gets a JSON document: by POST if it is about a model, else by GET.
func ask[T any](ctx context.Context, s server, path, model string, limit time.Duration) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	method, body := http.MethodGet, []byte(nil)
	if model != "" {
		method = http.MethodPost
		body, _ = wire.Marshal(map[string]string{"model": model}) // strings always encode
	}
	req, err := http.NewRequestWithContext(ctx, method, s.root+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	res, err := driver.Client().Do(req)
	if err != nil {
		return answer, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return answer, errors.New(res.Status)
	}
	if body, err = io.ReadAll(io.LimitReader(res.Body, maxInfoBytes)); err == nil {
		err = wire.Unmarshal(body, &answer)
	}
	return answer, err
}
