package mcp

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

// What one result may hold, so that providers accept it and it fits a window.
const (
	maxText   = 100 << 10
	maxImage  = 3 << 20
	maxImages = 5
)

// A rendering turns a server's content into what a model can read.
type rendering struct {
	texts  []string
	images []events.Image
}

func (r *rendering) add(contents ...mcp.Content) {
	for _, content := range contents {
		switch c := content.(type) {
		case *mcp.TextContent:
			r.say(c.Text)
		case *mcp.ImageContent:
			r.binary(c.MIMEType, c.Data)
		case *mcp.AudioContent:
			r.binary(c.MIMEType, c.Data)
		case *mcp.ResourceLink:
			r.link(c.URI, c.Name, c.Description)
		case *mcp.EmbeddedResource:
			r.resource(c.Resource)
		}
	}
}

func (r *rendering) say(text string) {
	if strings.TrimSpace(text) != "" {
		r.texts = append(r.texts, text)
	}
}

func (r *rendering) link(uri, name, description string) {
	r.say(strings.TrimSpace(fmt.Sprintf("%s (%s) %s", uri, name, description)))
}

func (r *rendering) resource(c *mcp.ResourceContents) {
	switch {
	case c == nil:
	case len(c.Blob) == 0:
		r.say(c.Text)
	case strings.HasPrefix(http.DetectContentType(c.Blob), "text/") && utf8.Valid(c.Blob):
		r.say(string(c.Blob))
	default:
		r.binary(c.MIMEType, c.Blob)
	}
}

// binary goes by the bytes, since a provider refuses a mislabelled image.
func (r *rendering) binary(claimed string, data []byte) {
	actual := http.DetectContentType(data)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, actual) && len(data) <= maxImage && len(r.images) < maxImages {
		r.images = append(r.images, events.Image{MediaType: actual, Data: data})
		return
	}
	r.say(fmt.Sprintf("[%d bytes of %s left out]", len(data), cmp.Or(claimed, actual)))
}

func (r *rendering) result() events.ToolResult {
	text := clip.Middle(strings.Join(r.texts, "\n"), maxText)
	return events.ToolResult{Text: cmp.Or(text, "(no text)"), Images: r.images}
}
