package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/events"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	names, long := namer{}, strings.Repeat("x", 80)
	var got []string
	for _, item := range []string{"a.b", "a_b", "a b", "ação", long + "1", long + "2"} {
		name := names.take("tool", "my server", item)
		if !events.IsName(name) || slices.Contains(got, name) || !strings.HasPrefix(name, "mcp__my_server__") {
			t.Errorf("%q became %q, after %q", item, name, got)
		}
		got = append(got, name)
	}
}

func TestSchemasAreMended(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","properties":null,"required":null}`: `{"properties":{},"type":"object"}`,
		`{"oneOf":[{}],"properties":{"a":{}}}`:              `{"description":"The arguments must match oneOf: [{}]","properties":{"a":{}},"type":"object"}`,
	} {
		if got := schemaOf(&mcp.Tool{InputSchema: json.RawMessage(given)}); string(got) != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestPromptArguments(t *testing.T) {
	prompt := &mcp.Prompt{Arguments: []*mcp.PromptArgument{{Name: "file", Required: true}, {Name: "focus"}}}
	for line, want := range map[string]map[string]string{
		"a.go":              {"file": "a.go"},
		"a.go x=1 and more": {"file": "a.go", "focus": "x=1 and more"},
		"focus=speed a.go":  {"file": "a.go", "focus": "speed"},
		"focus=speed":       nil,
	} {
		if got, ok := bind(parameters(prompt), strings.Fields(line)); !maps.Equal(got, want) || ok != (want != nil) {
			t.Errorf("%q: got %v, %v", line, got, ok)
		}
	}
}

func TestVariables(t *testing.T) {
	setup := events.Setup{Secrets: map[string]string{"MCP_A": "${MCP_B}", "MCP_B": "b", "MCP_TOKEN": "t"}}
	c, secrets, err := config{
		Command: "run", Args: []string{"${MCP_A}", "$MCP_B ${", "${MCP_NONE:-x}${MCP_TOKEN}"}, Headers: map[string]string{"Authorization": "${MCP_B}"},
	}.resolve(setup)
	if want := []string{"${MCP_B}", "$MCP_B ${", "xt"}; !slices.Equal(c.Args, want) || err != nil {
		t.Errorf("got %q, %v", c.Args, err)
	}
	if !slices.Equal(secrets, []string{"MCP_TOKEN", "MCP_B"}) {
		t.Errorf("masked %q", secrets)
	}
}

func TestWhichVariablesAreMasked(t *testing.T) {
	for _, c := range []struct {
		key, name, value string
		masked           bool
	}{
		{"X", "PGPASSWORD", "x", true},
		{"X", "DB_PASS", "x", true},
		{"X", "SECRET_KEY_BASE", "x", true},
		{"X", "KEY", "/x", true},
		{"X-Api-Key", "X", "x", true},
		{"Cookie", "X", "x", true},
		{"X", "DATABASE_URL", "postgres://ana:hunter@db/app", true},
		{"X", "DATABASE_URL", "postgres://db/app", false},
		{"X", "PWD", "x", false},
		{"SSH_KEY", "HOME", t.TempDir(), false},
	} {
		setup := events.Setup{Secrets: map[string]string{c.name: c.value}}
		_, secrets, err := config{Command: "run", Env: map[string]string{c.key: "${" + c.name + "}"}}.resolve(setup)
		if slices.Contains(secrets, c.name) != c.masked || err != nil {
			t.Errorf("%+v: masked %q, %v", c, secrets, err)
		}
	}
}

func TestWhichWrittenValuesAreMasked(t *testing.T) {
	c := config{
		Cwd:     t.TempDir(),
		URL:     "https://ana:in-url@tracker.example",
		Args:    []string{"--db", "postgres://ana:in-arg@db/app"},
		Env:     map[string]string{"API_KEY": "in env", "REGION": "south", "CREDENTIALS": "./"},
		Headers: map[string]string{"Authorization": "Bearer in-header", "X-Team": "core"},
	}
	got := c.secrets(t.TempDir())
	slices.Sort(got)
	if want := []string{c.URL, "in env", "in-header", c.Args[1]}; !slices.Equal(got, want) {
		t.Errorf("masked %q, want %q", got, want)
	}
}

func TestOnlyRealImagesReachTheModel(t *testing.T) {
	var r rendering
	r.add(&mcp.ImageContent{MIMEType: "image/jpeg", Data: []byte("\x89PNG\r\n\x1a\n")}, &mcp.ImageContent{MIMEType: "image/svg+xml", Data: []byte("<svg/>")})
	if got := r.result(); len(got.Images) != 1 || got.Images[0].MediaType != "image/png" || got.Text != "[6 bytes of image/svg+xml left out]" {
		t.Errorf("got %+v", got)
	}
}
