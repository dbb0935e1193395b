package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
)

// doctorWorld is a world whose provider lists models, and fails the test on any other request.
func doctorWorld(t *testing.T) *e2e.World {
	t.Parallel()
	w := e2e.New(t)
	w.Env["ANTHROPIC_BASE_URL"] = e2e.Serve(t, func(res http.ResponseWriter, r *http.Request) {
		switch key := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case r.Method != http.MethodGet:
			t.Errorf("the doctor sent %s %s", r.Method, r.URL)
		case key != e2e.Key:
			http.Error(res, "wrong key: "+key, http.StatusUnauthorized)
		case r.URL.Path != "/v1/models":
			http.NotFound(res, r)
		default:
			fmt.Fprint(res, `{"data": [{"id": "claude-sonnet-5"}, {"id": "claude-haiku-4-5-20251001"}]}`)
		}
	})
	return w
}

type diagnosis struct {
	t *testing.T
	// lines read "status source/check: detail → remedy".
	lines []string
}

func diagnose(t *testing.T, w *e2e.World, code int, flags ...string) diagnosis {
	t.Helper()
	r := w.Run(append([]string{"doctor", "--json"}, flags...)...).Want(code)
	var report struct {
		OK       bool
		Findings []struct {
			Source string
			events.Finding
		}
	}
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || report.OK != (code == 0) {
		t.Fatalf("%v: %s", err, r.Stdout)
	}
	d := diagnosis{t: t}
	for _, f := range report.Findings {
		d.lines = append(d.lines, fmt.Sprintf("%s %s/%s: %s → %s", f.Health, f.Source, f.Check, f.Detail, f.Remedy))
		if f.Health != events.Healthy && f.Remedy == "" && f.Source != "checker" {
			t.Errorf("no remedy for %+v", f)
		}
	}
	return d
}

func (d diagnosis) has(start string, parts ...string) {
	d.t.Helper()
	i := slices.IndexFunc(d.lines, func(line string) bool { return strings.HasPrefix(line, start) })
	if i < 0 {
		d.t.Fatalf("no finding starts with %q:\n%s", start, strings.Join(d.lines, "\n"))
	}
	e2e.Contains(d.t, d.lines[i], parts...)
}

func TestDoctorPassesASoundSetup(t *testing.T) {
	w := doctorWorld(t)
	w.Settings(`{"fallbackModel": "haiku"}`)
	d := diagnose(t, w, 0, "--strict")
	d.has("ok verboo/handshakes", "shell", "compactor")
	for _, check := range []string{"verboo/settings", "verboo/trust", "verboo/bus", "models/anthropic/claude-sonnet-5", "models/anthropic/claude-haiku-4-5"} {
		d.has("ok " + check)
	}
	if len(w.Events()) > 0 {
		t.Error("the doctor left a session behind")
	}
}

func TestDoctorNamesEveryFaultAtOnce(t *testing.T) {
	w := doctorWorld(t)
	w.Settings(`{"maxBudgetUsd": "lots", "fallbackModel": ["nowhere/m", "anthropic/claude-retired"], "compaction": {"model": "sonet"},
		"mcpServers": {"db": {"command": "no-such-server"}}, "lsp": {"zig": {"command": ["no-such-zls"], "extensions": ["zig"]}}}`)
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	w.Write(".verboo/hook-chains.json", `{"version": 1, "rules": [{"id": "a", "trigger": {"event": "Nope"}}]}`)
	w.Write(".verboo/team.json", `{"name": "ops", "members": [{"name": "oncall", "webhook": "${UNSET}"}]}`)
	w.Write("~/.claude/agents/typo.md", "---\ndescription: d\ntools: Raed\n---\nGo.")
	w.Write("~/.claude/agents/cut.md", "---\ntools: [Read\n")
	w.Write("~/.verboo/plugins/quitter", "#!/bin/sh\nexit 3\n")
	d := diagnose(t, w, 1)
	d.has("warn verboo/trust", "verboo trust")
	d.has("fail budget/setup", "settings.json:1")
	d.has("fail failover/fallbackModel", "nowhere")
	d.has("fail compactor/compaction.model", "sonet")
	d.has("warn models/anthropic/claude-retired", "does not list")
	d.has("fail mcp/db", "no-such-server")
	d.has("warn lsp/no-such-zls")
	d.has("fail hookchain/rules", "hook-chains.json:1")
	d.has("warn team/oncall")
	d.has("warn agents/typo", "Raed")
	d.has("fail agents/cut", "cut.md")
	d.has("fail quitter/handshake", "verboo plugin check")
}

func TestDoctorSaysWhatKeepsItFromGoingOn(t *testing.T) {
	w := doctorWorld(t)
	w.Settings("{\n\"modle\": \"x\"}")
	diagnose(t, w, 1).has("fail verboo/settings", "settings.json:2")
	e2e.Contains(t, w.Run("doctor").Want(1).Stdout, "fail    settings: ", "→ Mend", "1 failed")
}

func TestDoctorMissesOptionalProgramsWithoutFailing(t *testing.T) {
	w := doctorWorld(t)
	w.Env["PATH"] = t.TempDir()
	w.Write("go.mod", "module m\n")
	d := diagnose(t, w, 0, "--strict")
	d.has("absent lsp/gopls", "go install")
	d.has("absent worktree/git")
	if runtime.GOOS == "linux" {
		d.has("absent shell/sandbox", "bubblewrap")
		diagnose(t, w, 1, "--permission-mode", "sandbox").has("fail shell/sandbox")
	}
}

func TestDoctorChecksEndpoints(t *testing.T) {
	w := doctorWorld(t)
	down := e2e.Serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	url := w.Env["ANTHROPIC_BASE_URL"]
	w.Env["RIGHT"], w.Env["WRONG"] = e2e.Key, "hunter2"
	w.Settings(fmt.Sprintf(`{"model": "sound/claude-sonnet-5", "fallbackModel": "key/m,path/m,down/m", "providers": {
		"sound": {"type": "openai", "baseUrl": "%[1]s/v1", "apiKeyEnv": "RIGHT"},
		"key": {"type": "openai-chat", "baseUrl": "%[1]s/v1", "apiKeyEnv": "WRONG"},
		"path": {"type": "openai-chat", "baseUrl": "%[1]s", "apiKeyEnv": "RIGHT"},
		"down": {"type": "openai-chat", "baseUrl": "%[2]s/hunter2"}}}`, url, strings.Replace(down, "//", "//hunter2@", 1)))
	d := diagnose(t, w, 1)
	d.has("ok models/sound/")
	d.has("fail models/key/m", "401", "WRONG")
	d.has("warn models/path/m", "404", "/v1")
	d.has("fail models/down/m", "cannot be reached", "providers.down.baseUrl")
	if all := strings.Join(d.lines, "\n"); strings.Contains(all, "hunter2") || strings.Contains(all, e2e.Key) {
		t.Errorf("a secret was printed:\n%s", all)
	}
}

func TestDoctorAsksAStrangersPluginAndMasksItsSecrets(t *testing.T) {
	w := doctorWorld(t)
	w.Env["TRACKER_TOKEN"] = "tracker-0123456789"
	w.Settings(`{"plugins": {"checker": {"secrets": ["TRACKER_TOKEN"]}}}`)
	d := diagnose(t, w, 1, "--plugin", e2e.Build(t, "./tests/testdata/checker"))
	d.has("warn checker/token: [secret] has expired → Log in again.")
	d.has("fail checker/grade")
}

func TestStrictDoctorFailsOnAWarning(t *testing.T) {
	w := doctorWorld(t)
	w.Write(".verboo/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	diagnose(t, w, 0)
	diagnose(t, w, 1, "--strict")
}
