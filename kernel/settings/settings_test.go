package settings_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/kernel/settings"
)

func TestLayersGoFromWeakestToStrongest(t *testing.T) {
	t.Parallel()
	all := files{}
	for i, stem := range []string{".claude/settings", ".verboo/settings", "repo/.claude/settings", "repo/.verboo/settings"} {
		all[stem+".json"] = fmt.Sprintf(`{"permissions": {"deny": ["T%d"]}, "model": "p/%[1]d", "hooks": %[1]d, "style": %[1]d}`, i)
		all[stem+".local.json"] = fmt.Sprintf("{\"permissions\": {\"deny\": [\"L%d\"]}, \"model\": null}", i)
	}
	s := newFixture(t, all).load(true)
	if got := texts(s.Policy.Deny); got != "T0 L0 T1 L1 T2 L2 T3 L3" || s.Model != "p/3" || s.KeepSessionDays != 90 || s.Notices != nil {
		t.Errorf("deny %s in %+v", got, s)
	}
	for i, want := range []string{"0123", "13"} {
		got := ""
		for _, v := range s.For(manifests[i])[manifests[i].Settings[0].Key] {
			got += string(v.Value)
		}
		if got != want {
			t.Errorf("%s is given %s, want %s", manifests[i].Name, got, want)
		}
	}
}

func TestObjectsMergeByField(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{
		userFile: `{"providers": {"local": {"type": "openai-chat", "concurrency": 1}}, "models": {"local/a": {"inputPrice": 2, "outputPrice": 3}},
			"plugins": {"runner": {"enabled": false, "secrets": ["A"]}, "styler": {"enabled": false}}}`,
		projectFile: `{"providers": {"local": {"concurrency": 4}}, "models": {"local/a": {"inputPrice": 0}},
			"permissions": {"additionalDirectories": ["../lib", "~/notes"]}, "sessions": {"keepDays": 7},
			"plugins": {"runner": {"secrets": ["B"]}, "styler": {"enabled": true, "settings": {"x": 1}}}}`,
	})
	s := f.load(true)
	own := s.For(manifests[1])[events.OwnSettings]
	got := fmt.Sprintln(s.Providers["local"].Type, s.Providers["local"].Concurrency, *s.Models["local/a"].InputPrice, *s.Models["local/a"].OutputPrice,
		s.KeepSessionDays, s.Enabled("runner"), s.Enabled("styler"), s.Enabled("other"), s.SecretNames("runner"), string(own[0].Value), own[0].Line)
	if want := "openai-chat 4 0 3 7 false true true [A B] {\"x\": 1} 3\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if !slices.Equal(s.Policy.Dirs, []string{f.path("lib"), f.path("notes")}) {
		t.Errorf("folders: %v", s.Policy.Dirs)
	}
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, second, want string }{
		{userFile, `"model": "a" "tiers": {}`, `invalid character`},
		{userFile, `"modle": "a"`, `unknown key "modle" (the nearest known key is "model")`},
		{userFile, `"Style": 1`, `the nearest known key is "style"`},
		{userFile, `"permissions": {"denny": []}`, `"permissions.denny" (the nearest known key is "deny")`},
		{userFile, `"providers": {"a": {"base_url": ""}}`, `"providers.a.base_url" (the nearest known key is "baseUrl")`},
		{userFile, `"models": {"a/b": {"contextWindow": "32k"}}`, `"models.a/b.contextWindow" must be a whole number`},
		{userFile, `"models": {"a/b": {"inputPrice": -1}}`, `cannot be negative`},
		{userFile, `"models": {"a/b": {"reasoning": "max"}}`, `off, low, medium or high`},
		{userFile, `"sessions": {"keepDays": -1}`, `cannot be negative`},
		{userFile, `"plugins": {"a": {"enabled": "no"}}`, `"plugins.a.enabled" must be true or false`},
		{userFile, `"permissions": {"defaultMode": "auto"}`, `"auto" is not default`},
		{userFile, `"permissions": {"allow": ["Bash(ls"]}`, `"Bash(ls"`},
		{userFile, `"allowedProviders": []`, `at least one`},
		{claudeFile, `"permissions": {"deny": ["Bash(rm"]}`, `"Bash(rm"`},
		{claudeFile, `"permissions": {"ask": [7]}`, `"permissions.ask" must be a string`},
		{claudeFile, `"permissions": {"deny": "Bash"}`, `"permissions.deny" must be a list`},
		{aruFile, "\"permission\": {\n\"edit\": \"ask\", \"bash\": {\n\"rm *\": \"never\"}}", `allow, ask or deny`},
	} {
		f := newFixture(t, files{c.file: "{ // mine\r\n" + c.second + "\r\n}"})
		_, err := settings.Load(f.Project, manifests, false)
		if events.CodeOf(err) != events.CodeInvalid {
			t.Fatalf("%s: got %v", c.second, err)
		}
		e2e.Contains(f, err.Error(), fmt.Sprintf("%s:%d:", f.path(c.file), 2+strings.Count(c.second, "\n")), c.want)
	}
}

func TestAnotherToolsFileIsReadLeniently(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{
		".claude/settings.json": `{"permissions": {"defaultMode": "acceptEdits"}}`,
		claudeFile: `{"statusLine": {}, "model": "opus", "permissions": {"newKey": 1, "defaultMode": "auto",
			"allow": ["Edit:*", "Read", 7], "deny": ["A"], "deny": ["B"]}}`,
		aruFile: `{"default_model": "x", "permission": {"bash": {"*": "ask", "git *": "allow"}}, "agent": {"build": {"model": "x", "permission": "deny"}}}`,
	})
	s := f.load(true)
	got := fmt.Sprintln(s.Model == "", s.Policy.Mode, texts(s.Policy.Allow), texts(s.Policy.Deny), len(s.Policy.Defaults), s.Policy.AgentDefaults["build"][0].Decision, len(s.Notices))
	if want := "true default Read A B 2 deny 2\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	e2e.Contains(f, strings.Join(s.Notices, "\n"), `settings.json:1: "permissions.defaultMode": "auto"`, `settings.json:2: "permissions.allow"`, `"Edit:*"`, "1 more")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "{\n\"model\": \"p/m\",\n\"permissions\": {\"deny\": [\"Read(le café/**)\"]}\n}"
	f := newFixture(t, files{userFile: clean})
	want := f.load(false)
	for _, text := range []string{
		"\uFEFF" + clean,
		strings.ReplaceAll(clean, "le caf", "le\u00A0caf"),
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "]}", ",],}, // caf\xe9"),
		strings.NewReplacer(`"p/m"`, `" p/m "`, `"Read`, `" Read`, `"deny"`, `"deny "`).Replace(clean),
	} {
		f.write(files{userFile: text})
		if got := f.load(false); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func BenchmarkLoadWithNoFiles(b *testing.B) {
	f := newFixture(b, nil)
	for b.Loop() {
		f.load(false)
	}
}
