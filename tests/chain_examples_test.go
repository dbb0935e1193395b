package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func runExample(w *e2e.World, script string) e2e.Result {
	w.Env["PATH"] = filepath.Dir(e2e.Binary(w.T)) + ":" + w.Env["PATH"]
	return w.Launch(w.Command("sh", filepath.Join(e2e.Root(w.T), "examples", script))).Wait()
}

func TestTheDemoTellsTheWholeStory(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	delete(w.Env, "ANTHROPIC_API_KEY")
	rest := runExample(w, "demo/run.sh").Want(0).Stdout
	for _, step := range []string{
		"so the tests pass", "The check `sh test.sh` failed", "Rule try-again fired", "The check `sh test.sh` passed", "Message to oncall", "exited with 0",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, step); !found {
			t.Fatalf("%q is missing, or out of order", step)
		}
	}
	if w.Exists("~/.verboo") {
		t.Error("the demo left state in the home folder")
	}
}

func TestTheDemoTakesAModel(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, scripted.Say("Done."), scripted.Say("Done."))
	w.Env["MODEL"] = "anthropic/claude-haiku-4-5"
	e2e.Contains(t, runExample(w, "demo/run.sh").Want(1).Stdout, "Gave up after 2 attempts")
	e2e.Contains(t, w.Model.Requests()[0].Model, "haiku")
}

func TestTheNightlyJobRecovers(t *testing.T) {
	t.Parallel()
	e2e.Need(t, "make")
	w := e2e.New(t, scripted.Say("Done."), scripted.Write("proof", "x"), scripted.Say("Mended."))
	w.Write("Makefile", "test:\n\ttest -f proof\n")
	w.Write(".verboo/hook-chains.json", readExample(w, "rules/recover.json"))
	w.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall"}]}`)
	w.Env["REPORTS"] = w.Path("~/reports")
	if r := runExample(w, "ci/nightly.sh").Want(0); r.Stderr != "" {
		t.Errorf("it complained: %s", r.Stderr)
	}
	e2e.Contains(t, w.Read("~/reports/result.json"), "Mended.")
	e2e.Contains(t, w.Read("~/reports/rules.log"), "Told the team: Recovered")
	e2e.Contains(t, w.Read("~/reports/verboo.prom"), `verboo_chains_total{status="recovered"} 1`)
}

func TestTheExampleRulesAreSound(t *testing.T) {
	t.Parallel()
	w := e2e.New(t)
	w.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall"}]}`)
	dir := filepath.Join(e2e.Root(t), "examples/rules")
	for _, name := range []string{"recover.json", "deploy.json", "stuck.json"} {
		e2e.Contains(t, w.Run("rules", "check", filepath.Join(dir, name)).Want(0).Stdout, "0 warnings")
	}
	e2e.Contains(t, w.Run("rules", "test", dir+"/deploy-failed.event.json", "--rules", dir+"/deploy.json").Want(0).Stdout,
		"mend-deploy matches and would fire", "Deploy failed: Release 1.4")
}
