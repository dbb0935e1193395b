package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/project"
	"github.com/verboo-kernel/verboo/kernel/settings"
)

const (
	userFile    = ".verboo/settings.json"
	projectFile = "repo/.verboo/settings.json"
	claudeFile  = "repo/.claude/settings.json"
	aruFile     = "repo/aru.json"
)

var manifests = []events.Manifest{
	{Name: "runner", Settings: []events.SettingKey{{Key: "hooks", NeedsTrust: true, Claude: true}}, TrustFiles: []string{".tools.json", ".verboo/tools"}},
	{Name: "styler", Settings: []events.SettingKey{{Key: "style"}}},
}

// files are keyed by their path in the user's home folder.
type files map[string]string

// A fixture is a scratch home with a project in repo/.
type fixture struct {
	testing.TB
	events.Project
}

func newFixture(t testing.TB, initial files) fixture {
	home := t.TempDir()
	f := fixture{t, events.Project{UserHome: home}}
	f.write(files{"repo/.git/HEAD": ""})
	f.write(initial)
	var err error
	f.Project, err = project.Find(home+"/repo", func(name string) string { return map[string]string{"HOME": home}[name] })
	f.check(err)
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) path(name string) string { return filepath.Join(f.UserHome, name) }

func (f fixture) write(all files) {
	for name, text := range all {
		f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
		f.check(os.WriteFile(f.path(name), []byte(text), 0o600))
	}
}

func (f fixture) load(trustOnce bool) *settings.Settings {
	f.Helper()
	s, err := settings.Load(f.Project, manifests, trustOnce)
	f.check(err)
	return s
}

func (f fixture) review() *settings.Review {
	f.Helper()
	r, err := settings.NewReview(f.Project, manifests)
	f.check(err)
	return r
}

func (f fixture) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func texts(rules []events.Rule) string {
	var all []string
	for _, r := range rules {
		all = append(all, r.Text)
	}
	return strings.Join(all, " ")
}
