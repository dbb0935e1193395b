package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
)

// errorBytes is how much of an error's page is worth reading.
const errorBytes = 1000

// result is the part of the page that starts at a byte of its text.
func (r *response) result(ctx context.Context, offset int) (events.ToolResult, error) {
	address := r.Request.URL.Redacted()
	text, err := r.text(ctx)
	if r.StatusCode/100 != 2 {
		return events.ToolResult{}, fmt.Errorf("%s answered %s\n%s", address, r.Status, clip.Cut(text, errorBytes))
	}
	if err != nil {
		return events.ToolResult{}, fmt.Errorf("%s: %w", address, err)
	}
	if offset > len(text) {
		return events.ToolResult{}, fmt.Errorf("the offset is past the page's end, at %d", len(text))
	}
	part, more := clip.Page(text, offset, workfile.MaxResult)
	if !more && len(r.body) == maxBody {
		part += fmt.Sprintf("\n[The page was cut at %d MB.]", maxBody>>20)
	}
	return events.ToolResult{Text: address + "\n\n" + cmp.Or(part, "[The page has no text. It may need JavaScript.]")}, nil
}

func (r *response) text(ctx context.Context) (string, error) {
	contentType := cmp.Or(r.Header.Get("Content-Type"), http.DetectContentType(r.body))
	kind, _, _ := mime.ParseMediaType(contentType)
	body := r.body
	// The guess looks at the first 1 KB only, and takes plain ASCII there for Latin-1.
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	if certain || !utf8.Valid(clip.Cut(body, maxBody-utf8.UTFMax)) {
		body, _ = encoding.NewDecoder().Bytes(body) // what cannot be decoded is replaced
	}
	body = bytes.TrimPrefix(body, []byte(workfile.BOM))
	switch {
	case kind == "application/pdf" || workfile.IsBinary(body):
		return "", fmt.Errorf("it is %s, and not text", cmp.Or(kind, "binary"))
	case kind == "text/html" || kind == "application/xhtml+xml":
		return markdown(ctx, string(body), r.Request.URL.String())
	}
	return string(body), nil
}

func markdown(ctx context.Context, page, address string) (string, error) {
	tables := table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve))
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), tables))
	for _, tag := range []string{"td", "th"} { // or, in a table that Markdown cannot hold, cells would run together
		c.Register.TagType(tag, converter.TagTypeBlock, converter.PriorityEarly)
	}
	for _, tag := range []string{"nav", "svg", "template", "button"} {
		c.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityEarly)
	}
	c.Register.PreRenderer(func(_ converter.Context, doc *html.Node) {
		for node := range doc.Descendants() {
			for i, attribute := range node.Attr {
				if strings.HasPrefix(attribute.Val, "data:") { // a whole picture, as text
					node.Attr[i].Val = ""
				}
			}
		}
	}, converter.PriorityEarly)
	return c.ConvertString(page, converter.WithContext(ctx), converter.WithDomain(address))
}
