package tests

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

// A page is what a Markdown file links to, and the anchors that GitHub gives its headings.
type page struct{ links, anchors []string }

func parsePage(source []byte) (p page) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			slug := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), ""), " ", "-")
			anchor := slug
			for i := 1; slices.Contains(p.anchors, anchor); i++ {
				anchor = fmt.Sprintf("%s-%d", slug, i)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func TestEveryLinkInTheDocsResolves(t *testing.T) {
	t.Parallel()
	repository, pages := os.DirFS(e2e.Root(t)), map[string]page{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "dist"}, entry.Name())) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		source, err := fs.ReadFile(repository, name)
		pages[name] = parsePage(source)
		return err
	})
	if err != nil || len(pages["README.md"].links) == 0 {
		t.Fatalf("found no link in the README: %v", err)
	}
	for name, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if err != nil || to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = path.Join(path.Dir(name), to.Path)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			} else if to.Fragment != "" && !slices.Contains(pages[target].anchors, to.Fragment) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
}
