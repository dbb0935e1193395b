package permission_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A rule that can be read compiles, and as a deny rule it never lets more through.
func FuzzRule(f *testing.F) {
	for _, seed := range []string{
		"Bash", "Bash(ls:*)", `Bash(echo \(a\) *)`, "Read(~/**/[a-c]?.{go,md})", "Edit(//a/../b/)", "WebFetch(domain:*.a.b)",
		"mcp__a__*", "Ação", "Read(", "Read([)", "Bash(a), Read(b c)", `{"bash": {"git *": "allow"}}`,
	} {
		f.Add(seed)
	}
	project := newProject(f)
	plain := newJudge(f, events.Policy{}, project)
	strictness := func(j events.Judgement) int { return slices.Index([]events.Decision{allow, ask, deny}, j.Decision) }
	f.Fuzz(func(t *testing.T, text string) {
		permission.SplitRules(text)
		policy := events.Policy{Deny: rules(text)}
		if _, err := permission.NewJudge(policy, project, nil); (err == nil) != (permission.CheckRule(text) == nil) {
			t.Fatalf("CheckRule and NewJudge disagree: %v", err)
		} else if err != nil {
			policy.Deny = nil
		}
		policy.Defaults, _ = permission.ParseDefaults([]byte(text))
		judge := newJudge(t, policy, project)
		for _, call := range []string{"ls", "cat src/*.go > f", "Read: .env", "Edit: src/a.go", "WebFetch: a.b", "mcp__a__b"} {
			got := judge.Decide(permission.Subject{}, access(call))
			if policy.Defaults == nil && strictness(got) < strictness(plain.Decide(permission.Subject{}, access(call))) {
				t.Errorf("denying %q made %q %+v", text, call, got)
			}
		}
	})
}

// Whatever follows it, a denied command is never allowed. What runs unasked
// counts as not writing, and the rules that a question offers settle it.
func FuzzCommand(f *testing.F) {
	for _, seed := range commandSeeds {
		f.Add(seed)
	}
	project := newProject(f)
	plain, denying := newJudge(f, events.Policy{}, project), newJudge(f, events.Policy{Deny: rules("Bash(touch *)")}, project)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "/~") || strings.Contains(line, "..") || strings.TrimSpace(line) == "" {
			t.Skip("only commands about the project itself")
		}
		call := events.Access{Tool: "Bash", Runs: line}
		got := plain.Decide(permission.Subject{}, call)
		if got.Decision == allow && permission.Writes(call) {
			t.Error("it may write, and is allowed")
		}
		if then := plain.Decide(permission.Subject{Allow: got.Rules}, call); got.Rules != nil && then.Decision != allow {
			t.Errorf("after allowing %q, got %+v", got.Rules, then)
		}
		call.Runs = "touch m\n" + line
		if got := denying.Decide(permission.Subject{Mode: events.ModeBypass}, call); got.Decision == allow {
			t.Error("a denied command is allowed before it")
		}
	})
}

var commandSeeds = []string{
	"ls -la | wc -l", "echo a && echo b; echo c", `echo "$(touch m)"`, "echo `touch m`", "echo a > m", "echo a 2>&1 >&m", "cat <<E\n$(touch m)\nE",
	"cat <<'E'\n$(touch m)\nE", "for f in *; do echo $f; done", "echo $((1+2))", "echo {a,b}*", "sed -n 1p README.md", "sed 's,t,x,w m' README.md",
	"sort README.md -om", "sort --out=m README.md", "uniq README.md m", "find . -fprint m", "echo a #; touch m", "echo a#; touch m",
	"echo 'a\\'; touch m", "time -o m ls", "git log --output m", "test -v 'a[$(touch m)]'", "printf -v 'a[$(touch m)]' x", "cat <>m", "a=",
}

// bash itself is the judge of whether a command that runs unasked writes.
func TestAllowedCommandsWriteNothing(t *testing.T) {
	t.Parallel()
	project := newProject(t)
	judge, ran := newJudge(t, events.Policy{}, project), 0
	for _, line := range commandSeeds {
		if judge.Decide(permission.Subject{}, access(line)).Decision != allow {
			continue
		}
		bash := exec.Command("bash", "-c", line)
		bash.Dir, bash.Env = project.Root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + project.UserHome}
		if bash.Run() == nil {
			ran++
		}
		if os.Remove(project.Root+"/m") == nil {
			t.Errorf("%q is allowed, and wrote", line)
		}
	}
	if ran < 5 {
		t.Errorf("only %d commands ran", ran)
	}
}
