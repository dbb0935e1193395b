package providers

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"
)

// Served asks a provider for the ids of its models. One that answers without a
// list has none, and is no error.
func (c *Catalog) Served(ctx context.Context, name string) (ids []string, err error) {
	p := c.providers[name]
	if p == nil {
		return nil, fmt.Errorf("the provider %q is not set up", name)
	}
	_, body, err := p.listModels(ctx)
	for _, id := range gjson.GetBytes(body, "data.#.id").Array() {
		ids = append(ids, id.String())
	}
	return ids, err
}
