package settings_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/kernel/settings"
)

func TestAnUntrustedProjectCannotWiden(t *testing.T) {
	t.Parallel()
	const user = `{"allowedProviders": ["a"], "providers": {"tape": {"type": "replay"}}, "models": {"a/m": {"inputPrice": 5}},
		"plugins": {"styler": {"enabled": false}}, "permissions": {"defaultMode": "plan"}}`
	for attempt, named := range map[string]string{
		`"permissions": {"allow": ["Bash"]}`:                    "permissions.allow",
		`"permissions": {"additionalDirectories": ["/"]}`:       "permissions.additionalDirectories",
		`"permissions": {"defaultMode": "bypassPermissions"}`:   "permissions.defaultMode",
		`"permissions": {"defaultMode": "default"}`:             "permissions.defaultMode",
		`"providers": {"a": {"baseUrl": "http://127.0.0.1:1"}}`: "providers",
		`"allowedProviders": ["a", "b"]`:                        "allowedProviders",
		`"models": {"a/m": {"inputPrice": 0}}`:                  "prices",
		`"model": "replay/script.json"`:                         "model",
		`"tiers": {"fast": "tape/script.json"}`:                 "tiers.fast",
		`"plugins": {"runner": {"enabled": false}}`:             "plugins",
		`"plugins": {"styler": {"enabled": true}}`:              "plugins",
		`"plugins": {"runner": {"secrets": ["TOKEN"]}}`:         "plugins",
		`"sessions": {"keepDays": 1}`:                           "sessions",
	} {
		f := newFixture(t, files{userFile: user})
		want := f.load(false)
		f.write(files{projectFile: "{" + attempt + "}"})
		got := f.load(false)
		e2e.Contains(f, strings.Join(got.Notices, ""), ".verboo/settings.json ("+named+")")
		got.Notices, got.WantsTrust = nil, false
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s took effect: %+v", attempt, got)
		}
		trusted := f.load(true)
		trusted.Trusted = false
		if reflect.DeepEqual(trusted, want) {
			t.Errorf("%s has no effect when trusted", attempt)
		}
	}
}

func TestAnUntrustedProjectCanRestrict(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{
		userFile: `{"allowedProviders": ["a", "b"], "models": {"a/m": {"inputPrice": 5}}}`,
		projectFile: `{"model": "b/m", "allowedProviders": ["b"], "style": 1, "models": {"a/m": {"inputPrice": null}},
			"permissions": {"allow": [], "deny": ["A"], "ask": ["B"], "defaultMode": "plan"}}`,
	})
	s := f.load(false)
	if s.Model != "b/m" || !slices.Equal(s.AllowedProviders, []string{"b"}) || *s.Models["a/m"].InputPrice != 5 || s.Notices != nil ||
		texts(s.Policy.Deny) != "A" || texts(s.Policy.Ask) != "B" || s.Policy.Mode != events.ModePlan || !s.For(manifests[1])["style"][0].Untrusted {
		t.Errorf("got %+v", s)
	}
	f.write(files{projectFile: `{"allowedProviders": ["c"]}`})
	if _, err := settings.Load(f.Project, manifests, false); err == nil {
		t.Error("no provider is left, which would allow them all")
	}
}

func TestOneLineSaysWhatWasPassedOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{
		claudeFile:             `{"hooks": {}, "permissions": {"allow": ["A", "unreadable("]}}`,
		aruFile:                `{"permission": "allow"}`,
		"repo/.verboo/tools/a": "",
	})
	s := f.load(false)
	want := []string{`This project is not trusted, so verboo passed over: .claude/settings.json (hooks, permissions.allow); ` +
		`aru.json ("allow" entries); .verboo/tools. Run "verboo trust" to review.`}
	if !slices.Equal(s.Notices, want) || len(s.For(manifests[0])) > 0 {
		t.Errorf("notices %q, values %v", s.Notices, s.For(manifests[0]))
	}
}

func TestTrustIsPinnedToContents(t *testing.T) {
	t.Parallel()
	program := strings.Repeat("\x00", 1<<20)
	for name, c := range map[string]struct {
		change func(f fixture)
		shown  string
	}{
		"edited":  {func(f fixture) { f.write(files{claudeFile: "{\n\"hooks\": 2\n}"}) }, "  -\"hooks\": 1\n  +\"hooks\": 2\n"},
		"local":   {func(f fixture) { f.write(files{"repo/aru.local.json": "{}"}) }, "aru.local.json\n  {}"},
		"added":   {func(f fixture) { f.write(files{"repo/.verboo/tools/a/b": "x\r\x1b[2Kmasked\u202E"}) }, "x␍␛[2Kmasked<U+202E>"},
		"removed": {func(f fixture) { e2e.NoError(f, os.Remove(f.path(claudeFile))) }, "settings.json (removed)"},
		"linked":  {func(f fixture) { f.write(files{"elsewhere": "new\n"}) }, "+new"},
		"same size and time": {func(f fixture) {
			info, err := os.Stat(f.path("repo/.verboo/tools/program"))
			e2e.NoError(f, err)
			f.write(files{"repo/.verboo/tools/program": program[1:] + "x"})
			e2e.NoError(f, os.Chtimes(f.path("repo/.verboo/tools/program"), info.ModTime(), info.ModTime()))
		}, "program (changed)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{claudeFile: "{\n\"hooks\": 1\n}", "repo/.verboo/tools/program": program, "elsewhere": "old\n"})
			e2e.NoError(f, os.Symlink(f.path("elsewhere"), f.path("repo/.tools.json")))
			e2e.NoError(f, os.Symlink(".", f.path("repo/.verboo/tools/loop")))
			first := f.review()
			e2e.Contains(f, first.Text(), `"hooks": 1`, "1048576 bytes", ".tools.json\n  old")
			e2e.NoError(f, first.Trust())
			if s := f.load(false); !s.Trusted || s.Notices != nil {
				t.Fatalf("after trusting: %+v", s)
			}

			c.change(f)
			e2e.NoError(f, first.Trust()) // trusts what was shown, not what is there now
			s := f.load(false)
			if s.Trusted {
				t.Fatal("still trusted")
			}
			e2e.Contains(f, s.Notices[0], "has changed since you trusted it")
			e2e.Contains(f, f.review().Text(), c.shown)
		})
	}
}

func TestADamagedOrNewerRecordTrustsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	for record, want := range map[string]bool{`{"version": 1, "trees": {"/": {}}}`: true, `{"version": 2, "trees": {"/": {}}}`: false, `{"ver`: false} {
		f.write(files{strings.TrimPrefix(f.StateDir, f.UserHome) + "/trust.json": record})
		if got := f.load(false).Trusted; got != want {
			t.Errorf("with %s, trusted is %v", record, got)
		}
	}
}

func TestInTheHomeFolderTheUsersFilesNeedNoTrust(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{userFile: `{"permissions": {"allow": ["A"]}}`, ".verboo/tools/a": ""})
	f.Root = f.UserHome
	if s := f.load(false); texts(s.Policy.Allow) != "A" || s.Notices != nil {
		t.Errorf("got %+v", s)
	}
}
