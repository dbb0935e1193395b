package events_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/protocol.md")

const (
	pagePath = "../docs/protocol.md"
	marker   = "<!-- The rest is made from events/ by: go test ./events -update -->\n"
)

func TestProtocolPageIsTrue(t *testing.T) {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		t.Fatal(err)
	}
	prose, written, found := strings.Cut(string(page), marker)
	if !found {
		t.Fatalf("%s lacks the line %q", pagePath, marker)
	}
	c := readContract(t)
	for _, subject := range c.subjects {
		if !strings.Contains(prose, "`"+subject) {
			t.Errorf("the table of subjects in %s lacks %s", pagePath, subject)
		}
	}
	switch reference := c.reference(); {
	case *update:
		if err := os.WriteFile(pagePath, []byte(prose+marker+reference), 0o644); err != nil {
			t.Fatal(err)
		}
	case written != reference:
		t.Errorf("%s is behind the code: run go test ./events -update", pagePath)
	}
}

// A contract is the package's declarations, in the order of the source.
type contract struct {
	subjects []string
	verbs    []*ast.GenDecl
	types    []*ast.TypeSpec
	byName   map[string]*ast.TypeSpec
	values   map[string][]*ast.ValueSpec // by type
}

func readContract(t *testing.T) *contract {
	c := &contract{byName: map[string]*ast.TypeSpec{}, values: map[string][]*ast.ValueSpec{}}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.BasicLit:
				if text, _ := strconv.Unquote(n.Value); strings.HasPrefix(text, "verboo.") {
					c.subjects = append(c.subjects, text)
				}
			case *ast.GenDecl:
				c.declare(n)
			}
			return true
		})
	}
	return c
}

func (c *contract) declare(group *ast.GenDecl) {
	for i, spec := range group.Specs {
		switch s := spec.(type) {
		case *ast.TypeSpec:
			s.Doc, c.types, c.byName[s.Name.Name] = group.Doc, append(c.types, s), s
		case *ast.ValueSpec:
			if _, isVerb := s.Type.(*ast.IndexListExpr); isVerb && i == 0 {
				c.verbs = append(c.verbs, group)
			} else if name, ok := s.Type.(*ast.Ident); ok && group.Tok == token.CONST {
				c.values[name.Name] = append(c.values[name.Name], s)
			}
		}
	}
}

func (c *contract) reference() string {
	var b strings.Builder
	used := map[string]bool{"Setup": true, "Manifest": true, "Event": true, "Delta": true, "Error": true, "FrontEndSetup": true}
	b.WriteString("\n## Requests\n")
	for _, group := range c.verbs {
		fmt.Fprintf(&b, "\n%s\n\n| Verb | Go name | Request | Result | Notes |\n|---|---|---|---|---|\n", words(group.Doc))
		for _, spec := range group.Specs {
			s := spec.(*ast.ValueSpec)
			if verb, ok := s.Type.(*ast.IndexListExpr); ok {
				row(&b, literal(s), s.Names[0].Name, c.shape(verb.Indices[0], used), c.shape(verb.Indices[1], used), words(s.Doc, s.Comment))
			}
		}
	}
	// Describing a type may bring more into use.
	sections := map[string]string{}
	for known := -1; known < len(used); {
		known = len(used)
		for _, s := range c.types {
			if used[s.Name.Name] {
				sections[s.Name.Name] = c.section(s, used)
			}
		}
	}
	b.WriteString("\n## Payloads\n")
	for _, s := range c.types {
		b.WriteString(sections[s.Name.Name])
	}
	return b.String()
}

func (c *contract) section(s *ast.TypeSpec, used map[string]bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n%s\n", s.Name.Name, words(s.Doc))
	if object, ok := s.Type.(*ast.StructType); ok && len(object.Fields.List) > 0 {
		b.WriteString("\n| Field | Type | Notes |\n|---|---|---|\n")
		for _, field := range object.Fields.List {
			name := "all fields of"
			if field.Tag != nil {
				name, _, _ = strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
				name = "`" + name + "`"
			}
			row(&b, name, c.shape(field.Type, used), words(field.Doc, field.Comment))
		}
	}
	if values := c.values[s.Name.Name]; values != nil {
		b.WriteString("\n| Value | Notes |\n|---|---|\n")
		for _, value := range values {
			row(&b, literal(value), words(value.Doc, value.Comment))
		}
	}
	return b.String()
}

var plainShapes = map[string]string{
	"string": "string", "bool": "boolean", "int": "integer", "int64": "integer", "float64": "number",
	"[]byte": "base64", "time.Time": "RFC 3339 time", "json.RawMessage": "JSON",
}

// shape names the JSON that a Go type becomes.
func (c *contract) shape(expr ast.Expr, used map[string]bool) string {
	if plain, ok := plainShapes[types.ExprString(expr)]; ok {
		return plain
	}
	switch e := expr.(type) {
	case *ast.StarExpr:
		return c.shape(e.X, used)
	case *ast.ArrayType:
		return "list of " + c.shape(e.Elt, used)
	case *ast.MapType:
		return "map of " + c.shape(e.Value, used)
	}
	name := types.ExprString(expr)
	if c.byName[name] == nil {
		return name
	}
	used[name] = true
	return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
}

func literal(s *ast.ValueSpec) string { return "`" + types.ExprString(s.Values[0]) + "`" }

func words(comments ...*ast.CommentGroup) string {
	var all []string
	for _, c := range comments {
		all = append(all, strings.Fields(c.Text())...)
	}
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(strings.Join(all, " "))
}

func row(b *strings.Builder, cells ...string) { fmt.Fprintf(b, "| %s |\n", strings.Join(cells, " | ")) }
