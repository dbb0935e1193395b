package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	catalogVersion = 1
	// maxListed ends a list whose pages never do.
	maxListed = 5000
)

// A catalog is what a server has. The last one is kept on disk, so that a slow
// server's tools are in the first request and the provider's cache holds.
type catalog struct {
	Version      int           `json:"version"`
	Instructions string        `json:"instructions,omitempty"`
	Tools        []*mcp.Tool   `json:"tools,omitempty"`
	Prompts      []*mcp.Prompt `json:"prompts,omitempty"`
	Resources    bool          `json:"resources,omitempty"`
}

func fetchCatalog(ctx context.Context, session *mcp.ClientSession) (c catalog, err error) {
	greeting := session.InitializeResult()
	if greeting == nil || greeting.Capabilities == nil {
		return c, nil
	}
	has := greeting.Capabilities
	c = catalog{Version: catalogVersion, Instructions: greeting.Instructions, Resources: has.Resources != nil}
	if has.Tools != nil {
		if c.Tools, err = collect(session.Tools(ctx, nil)); err != nil {
			return c, err
		}
	}
	if has.Prompts != nil {
		c.Prompts, _ = collect(session.Prompts(ctx, nil)) // some servers claim prompts and cannot list them
	}
	return c, nil
}

func collect[T any](items iter.Seq2[*T, error]) (all []*T, err error) {
	for item, err := range items {
		if err != nil || len(all) == maxListed {
			return all, err
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}

func (s *server) catalogPath() string {
	return filepath.Join(s.owner.setup.StateDir, "mcp", fmt.Sprintf("%.12x.json", sha256.Sum256(sdk.JSON(s.resolved))))
}

// loadCatalog returns an empty catalog unless a sound one was saved.
func loadCatalog(path string) catalog {
	var c catalog
	if data, err := os.ReadFile(path); err != nil || wire.Unmarshal(data, &c) != nil || c.Version != catalogVersion {
		return catalog{}
	}
	return c
}

// save may fail: the next start then learns the catalog from the server alone.
func (c catalog) save(path string) {
	data := sdk.JSON(c)
	if old, _ := os.ReadFile(path); string(old) != string(data) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = sharedfile.Write(path, data)
	}
}

func (c catalog) summary() string {
	text := prose.Count(len(c.Tools), "tool")
	if len(c.Prompts) > 0 {
		text += ", " + prose.Count(len(c.Prompts), "prompt")
	}
	if c.Resources {
		text += ", resources"
	}
	return text
}
