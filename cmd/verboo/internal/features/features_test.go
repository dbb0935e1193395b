package features

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/e2e"
	"github.com/verboo-kernel/verboo/internal/scripted"
)

func TestOutlinesMatchThePlugins(t *testing.T) {
	outline := func(m events.Manifest) string {
		text := fmt.Sprint(m.Name, m.Settings, m.TrustFiles, m.PinnedFiles)
		for _, flag := range m.Flags {
			text += fmt.Sprint(" --", flag.Name, flag.Switch, flag.Command)
		}
		for _, c := range m.Commands {
			text += fmt.Sprint(" /", c.Name, c.Slash, c.Subcommand)
		}
		return text
	}
	for _, f := range []*Feature{Voice, Buddy, HookChains} {
		if got, want := outline(f.outline), outline(f.plugin().Manifest()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func inCheckout(t *testing.T, program string, args ...string) (string, error) {
	cmd := exec.Command(e2e.Need(t, program), args...)
	cmd.Dir = e2e.Root(t)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestEachTagDropsItsPluginAlone(t *testing.T) {
	t.Parallel()
	all := []*Feature{Voice, Buddy, HookChains}
	for _, dropped := range all {
		packages, err := inCheckout(t, "go", "list", "-deps", "-tags", "no_"+dropped.word, "./cmd/verboo", "./cmd/verboo-tui")
		for _, f := range all {
			if linked := strings.Contains(packages, "/plugins/"+f.outline.Name+"\n"); err != nil || linked == (f == dropped) {
				t.Errorf("without %s, %s is linked: %v (%v)", dropped.word, f.word, linked, err)
			}
		}
	}
}

func TestMakeTurnsWordsIntoTags(t *testing.T) {
	t.Parallel()
	out, _ := inCheckout(t, "make", "-n", "build", "WITHOUT=voice buddy")
	e2e.Contains(t, out, `-tags "no_voice,no_buddy"`)
	if out, err := inCheckout(t, "make", "-n", "build", "WITHOUT=voice budy"); err == nil || !strings.Contains(out, "budy") {
		t.Errorf("a misspelt word passed: %s", out)
	}
}

func TestABinaryWithoutThem(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "verboo")
	if out, err := inCheckout(t, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags=no_voice,no_buddy,no_hookchains", "-o", program, "./cmd/verboo"); err != nil {
		t.Fatal(out)
	}
	w := e2e.New(t, scripted.Say("still here"))
	w.Settings(`{"voice": {"url": "` + w.Model.URL + `"}, "userId": "ana", "remote": {"enabled": false}}`)
	run := func(args ...string) e2e.Result { return w.Launch(w.Command(program, args...)).Wait() }

	e2e.Contains(t, w.Run("version").Want(0).Stdout, "features: VOICE_MODE BUDDY HOOK_CHAINS\n")
	e2e.Contains(t, run("version").Want(0).Stdout, "features: none\nleft out: VOICE_MODE BUDDY HOOK_CHAINS\n")
	if r := run("run", "-p", "hello").Want(0); r.Stdout != "still here\n" || r.Stderr != "" {
		t.Errorf("got %+v", r)
	}
	for line, feature := range map[string]string{
		"run -p /voice": "VOICE_MODE", "run -p --audio a.wav": "VOICE_MODE", "run -p /buddy": "BUDDY",
		"rules check": "HOOK_CHAINS", "run -p --hook-chains hello": "HOOK_CHAINS",
	} {
		e2e.Contains(t, run(strings.Fields(line)...).Want(2).Stderr, "is not in this build", feature)
	}
	for value, told := range map[string]bool{"1": true, "0": false} {
		w.Env["CLAUDE_CODE_ENABLE_HOOK_CHAINS"] = value
		w.Model.Add(scripted.Say("still here"))
		if r := run("run", "-p", "hello").Want(0); strings.Contains(r.Stderr, "WITHOUT=hookchains") != told {
			t.Errorf("with the switch at %s, it said %q", value, r.Stderr)
		}
	}
}
