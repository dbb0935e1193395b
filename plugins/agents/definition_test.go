package agents

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/rules/permission"
)

func save(t testing.TB, path, text string) string {
	t.Helper()
	e2e.WriteFile(t, path, text)
	return path
}

// withFields reads an agent whose fields start at line 4, after a description that is not YAML.
func withFields(t *testing.T, fields string) *definition {
	t.Helper()
	return read(save(t, filepath.Join(t.TempDir(), "a.md"), "---\nname: A\ndescription: Use when: <example>x</example>\n"+fields+"\n---\nPrompt"), false)
}

func TestToolsInEverySpelling(t *testing.T) {
	for fields, want := range map[string]events.Limits{
		"color: red":                               {},
		`tools: "*"`:                               {},
		"tools: []":                                {Tools: []string{}},
		"tools:":                                   {Tools: []string{}},
		"tools: read_file, read_files, LS":         {Tools: []string{"Read", "Glob"}},
		"allowedTools:\n  - Task\n  - grep":        {Tools: []string{"Agent", "delegate_task", "Grep"}},
		"tools: mcp__docs, Bash(psql:*)":           {Tools: []string{"mcp__docs__*", "Bash"}},
		`tools: {"bash": false, read: true}`:       {Without: []string{"Bash"}},
		`tools: {"*": false, read: true}`:          {Tools: []string{"Read"}},
		"disallowedTools: [Write, edit]":           {Without: []string{"Write", "Edit"}},
		"tools: [codebase, fetch, runTests]":       {Tools: []string{"Read", "Glob", "Grep", "WebFetch", "runTests"}},
		"tools: [edit/createFile, read/problems]":  {Tools: []string{"Write", "lsp"}},
		"tools: [execute, fetch, other/editFiles]": {Tools: []string{"execute", "fetch", "other/editFiles"}},
		"readonly: true":                           {ReadOnly: true},
		"---\nTools: use few":                      {},
		"---\n```\n---\ntools: Read":               {},
		"permissionMode: plan":                     {ReadOnly: true},
	} {
		if d := withFields(t, fields); d.disabled != nil || !reflect.DeepEqual(d.role.Limits, want) {
			t.Errorf("%q: %#v, %v", fields, d.role.Limits, d.disabled)
		}
	}
}

func TestAnUnreadableRestrictionDisables(t *testing.T) {
	for fields, line := range map[string]int{
		"tools: [Read, Grep":                         4,
		"tools:\n  read: true\n  bash: maybe":        6,
		"tools: Read\ntools: Bash":                   5,
		"  tools: Read":                              4,
		"tools = Read":                               4,
		"disallowedTools: Bash(rm":                   4,
		"disallowedTools: {bash: true}":              4,
		"permission:\n  bash:\n    git *: sometimes": 6,
		"permission:\n  bash:\n    *: deny":          4,
		"tols: Read":                                 4,
		"disallowed_tool: Bash":                      4,
		"readonly: perhaps":                          4,
		"---\nmore words\ntools: Read":               6,
		"max_turns: many":                            4,
		"maxTurns: 0":                                4,
		"isolation: container":                       4,
		"permissionMode: plann":                      4,
	} {
		d := withFields(t, fields)
		if err := d.refusal(); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%s:%d: ", d.path, line)) {
			t.Errorf("%q: %v, want a fault at line %d", fields, err, line)
		}
	}
}

func TestFieldsThatAreNotAtTheTopDisable(t *testing.T) {
	for text, line := range map[string]int{
		"# Reviewer\n\n---\nname: a\ntools: Read\n---\nPrompt": 5,
		"\n```markdown\n---\ntools: Read\n---\nPrompt\n```":    4,
		"name: a\nmax_turns: 3\n---\nPrompt":                   2,
	} {
		d := read(save(t, filepath.Join(t.TempDir(), "a.md"), text), false)
		if err := d.refusal(); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("a.md:%d: ", line)) {
			t.Errorf("%q: %v, want a fault at line %d", text, err, line)
		}
	}
}

func TestWhatARoleLetsThrough(t *testing.T) {
	const narrowed = "tools: Bash(psql:*), Bash(git status *)"
	for _, c := range []struct {
		global, fields string
		untrusted      bool
		command        string
		want           events.Decision
	}{
		{``, narrowed, false, "psql -l", events.Ask},
		{``, narrowed, false, "git status", events.Allow},
		{``, narrowed, false, "ls", events.Deny},
		{``, narrowed, false, "psql -l && touch x", events.Deny},
		{`{"bash": {"psql *": "deny"}}`, narrowed, false, "psql -l", events.Deny},
		{`{"bash": {"rm *": "ask"}}`, narrowed, false, "rm x", events.Deny},
		{`{"bash": "deny"}`, "permission: {bash: allow}", false, "make", events.Allow},
		{``, "permission: {bash: allow}", true, "make", events.Ask},
		{`{"bash": "deny"}`, "permission: {bash: ask}", true, "make", events.Deny},
		{`{"bash": "ask"}`, "permission: {bash: {make: deny}}", true, "ls", events.Ask},
		{`{"bash": "ask"}`, "permission: {bash: {make: deny}}", true, "make", events.Deny},
		{`"deny"`, "permission: {bash: allow}", true, "ls", events.Deny},
	} {
		defaults, _ := permission.ParseDefaults([]byte(c.global))
		policy, root := events.Policy{Defaults: defaults}, t.TempDir()
		save(t, filepath.Join(root, ".git", "HEAD"), "")
		judge, err := permission.NewJudge(policy, events.Project{Root: root}, nil)
		e2e.NoError(t, err)
		d := withFields(t, c.fields)
		d.untrusted = c.untrusted
		got := judge.Decide(permission.Subject{Defaults: d.roleUnder(policy).Defaults}, events.Access{Tool: "Bash", Runs: c.command})
		if got.Decision != c.want {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestLaterFoldersWinAndBothNamesAnswer(t *testing.T) {
	setup := events.Setup{Project: events.Project{UserHome: t.TempDir(), Root: t.TempDir()}}
	for _, base := range []string{setup.UserHome, setup.Root} {
		for _, folder := range folders {
			path := save(t, filepath.Join(base, folder, "team", "rev.md"), "---\nname: Code Reviewer\n---\n")
			c := load(setup)
			if d := c.find("rev"); d.path != path || c.find("code reviewer") != d || len(c.all) != len(builtIn())+1 || len(d.warnings) != 1 {
				t.Errorf("after %s: %+v", path, d)
			}
		}
	}
}

func TestMentions(t *testing.T) {
	for text, want := range map[string][]string{
		"@explore it": {"explore"}, "is it so, @Explore?": {"explore"}, "(@verifier) and @explore, @explore": {"verifier", "explore"},
		"ana@explore.com": nil, "@explore.md": nil, "@explore/pkg": nil, "`@explore`": nil, "```\n@explore\n```": nil, "@ @nobody": nil,
	} {
		var got []string
		for _, d := range newCatalog(builtIn()).mentioned(text) {
			got = append(got, d.stem)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: %q", text, got)
		}
	}
}

func TestExamplesLoadCleanly(t *testing.T) {
	paths := markdownFiles("../../examples/agents", 0)
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range paths {
		if d := read(path, false); d.disabled != nil || d.warnings != nil {
			t.Errorf("%s: %v, %q", path, d.disabled, d.warnings)
		}
	}
}

func BenchmarkLoad100Agents(b *testing.B) {
	setup := events.Setup{Project: events.Project{UserHome: b.TempDir(), Root: b.TempDir()}}
	for i := range 100 {
		save(b, filepath.Join(setup.Root, folders[1], fmt.Sprint("agent-", i, ".md")), fmt.Sprintf(
			"---\nname: agent-%d\ndescription: %s\ntools: Read, Grep\nmodel: haiku\n---\n%s", i, strings.Repeat("Use it well. ", 20), strings.Repeat("A line.\n", 600)))
	}
	for b.Loop() {
		if _, err := New().Prepare(setup); err != nil {
			b.Fatal(err)
		}
	}
}

func TestACopilotFileIsKnownByItsName(t *testing.T) {
	d := read(save(t, filepath.Join(t.TempDir(), "tester.agent.md"), "---\ntools: ['read', 'execute']\n---\n"), false)
	if d.stem != "tester" || !slices.Equal(d.role.Tools, []string{"Read", "Bash", "BashOutput", "KillShell"}) {
		t.Errorf("%s has %q", d.stem, d.role.Tools)
	}
}

func TestFilesOfOneStemInSubfoldersAreAllKept(t *testing.T) {
	home := t.TempDir()
	for _, side := range []string{"front", "back"} {
		save(t, filepath.Join(home, ".claude/agents", side, "dev.md"), "---\nname: "+side+"-dev\n---\n"+side)
	}
	c := load(events.Setup{Project: events.Project{UserHome: home, Root: home}})
	for _, side := range []string{"front", "back"} {
		if d := c.find(side + "-dev"); d == nil || d.role.Prompt != side {
			t.Errorf("%s-dev is %+v", side, d)
		}
	}
}
