package permission_test

import (
	"slices"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

func TestWithoutRules(t *testing.T) {
	t.Parallel()
	table{
		allow: {
			"Read: README.md", "Read: .env.example", "Read: missing.txt", "Grep: .", "TodoWrite", "Agent: explore",
			"ls", "ls -la src", "pwd", "cat README.md", "cat src/*.go | wc -l", "cat src/{a,b}.go", "head -n 5 README.md 2>/dev/null",
			"echo a && echo b", "cd src && cat a.go", "grep -rn text src", "grep -r --include=*.go text .", "find . -name '*.go'",
			"sed -n 1,5p README.md", "git status", "git diff", "git log --oneline -5", "git branch", "timeout 5 ls", "ls .env", "ls 2>&1",
		},
		ask: {
			"Edit: README.md", "Write: new.txt", "WebFetch: https://example.com", "mcp__db__query",
			"Read: ../notes.txt", "Read: ~/notes.txt", "Read: to-home/notes.txt", "Read: to-git/../../notes.txt",
			"Read: .env", "Read: to-env", "Read: certs/server.key", "Read: certs/deploy", "Read: ~/.ssh/id_ed25519",
			"cat .env", "cat to-env", "cat .e*", `cat .e"n"v`, "cat < .env", "cd src && cat ../.env", "grep -r text .", "git show HEAD:.env",
			"cat ../notes.txt", "ls ~", "cd .. && cat notes.txt", "cat $FILE", "echo $HOME", "echo $(pwd)", "PAGER=x git log",
			"touch m", "echo x > f", "echo x >> README.md", "sed -i s/a/b/ README.md", "sed -n 'w f' README.md", "sort -o f README.md",
			"find . -delete", "find . -exec ls {} +", "rg --pre sh x src", "git branch new", "git diff --output=f", "git -c core.pager=x log",
			"./ls", "go test ./...", "env", "ls 'unclosed", "f() { ls; }; f", "uniq README.md out",
		},
	}.check(t, newJudge(t, events.Policy{}, newProject(t)), permission.Subject{})
}

func TestCommandRules(t *testing.T) {
	t.Parallel()
	policy := events.Policy{
		Allow: rules("Bash(echo *)", "Bash(go test:*)", "Bash(npm test)", "Bash(git * main)", "Bash(make*)", "Bash(python3 *)"),
		Ask:   rules("Bash(git push *)"),
		Deny:  rules("Bash(touch *)"),
	}
	judge := newJudge(t, policy, newProject(t))
	denied := []string{
		"touch m", "echo a && touch m", "echo a; touch m", "echo a | touch m", "echo a\ntouch m", "echo a & touch m", "false || touch m",
		"echo $(touch m)", "echo `touch m`", "cat <(touch m)", "cat <<E\n$(touch m)\nE", "(touch m)", "if true; then touch m; fi",
		"X=1 touch m", "/usr/bin/touch m", `t"ou"ch m`, `\touch m`, "timeout 5 touch m", "nohup nice touch m", "env X=1 touch m",
		"bash -c 'touch m'", "eval touch m", "echo m | xargs touch", "find . -exec touch {} +", "sudo touch m", "{touch,m}",
	}
	table{
		allow: {
			"echo a && echo b", "echo $HOME", "go test", "go test ./... -run X", "timeout 60 go test ./... 2>&1 | tail -20",
			"cd src && go test", "npm test", "git checkout main", "make", "makepkg", "echo 'touch m'", "python3 x.py",
		},
		ask: {
			"go testx", "npm test -- x", "go test && rm x", "go test > out.txt", "go test $(rm x)", "X=1 go test", "git push origin main",
			"$X m", `python3 -c "import os; os.system('touch m')"`,
		},
		deny: denied,
	}.check(t, judge, permission.Subject{})
	table{
		allow: {"rm -rf src", "cat .env", "Edit: .git/config", "mcp__db__query"},
		ask:   {"git push", "$X m"},
		deny:  denied,
	}.check(t, judge, permission.Subject{Mode: events.ModeBypass})
}

func TestPathRules(t *testing.T) {
	t.Parallel()
	project := newProject(t)
	policy := events.Policy{
		Allow: rules("Edit(src/**)", "Read(~/notes.txt)", "Read(**)", "Write(docs/**)", "Edit(/"+project.UserHome+"/out/*.txt)"),
		Ask:   rules("Read(/docs/*.md)"),
		Deny:  rules("Read(secrets/**)", "Edit(*.lock)"),
	}
	denied := []string{
		"Read: secrets/token.txt", "Read: to-secrets/token.txt", "Read: src/../secrets/token.txt", "Edit: secrets/token.txt", "Grep: secrets",
		"Write: src/deep/a.lock", "cat secrets/token.txt", "cat sec*/t*", "cd secrets && cat token.txt", "grep -r x .", "echo x > a.lock",
		"cp secrets/token.txt src/", "python3 x.py secrets/token.txt",
	}
	judge := newJudge(t, policy, project)
	table{
		allow: {"Edit: src/a.go", "Write: src/new/c.go", "echo x > src/c.go", "Read: ../notes.txt", "cat ~/notes.txt", "Write: ../out/a.txt"},
		ask:   {"Edit: README.md", "Write: docs/new.txt", "Read: docs/guide.md", "Read: .env", "Write: src/.env", "Write: src/.git/config"},
		deny:  denied,
	}.check(t, judge, permission.Subject{})
	table{deny: denied}.check(t, judge, permission.Subject{Mode: events.ModeBypass})
}

func TestRulesForOtherTools(t *testing.T) {
	t.Parallel()
	policy := events.Policy{
		Allow: rules("WebFetch(domain:example.com)", "mcp__db", "mcp__git__log"),
		Deny:  rules("WebFetch(domain:*.example.org)", "mcp__db__drop*", "Task(verifier)"),
	}
	judge := newJudge(t, policy, newProject(t))
	table{
		allow: {"WebFetch: https://EXAMPLE.com/a", "mcp__db__query", "mcp__git__log", "Agent: explore"},
		ask:   {"WebFetch: https://example.com.example.net", "WebFetch: https://example.com@example.net", "mcp__dbx__query", "mcp__git__push"},
		deny:  {"WebFetch: http://a.example.org.:80/", "mcp__db__drop_table", "Agent: verifier"},
	}.check(t, judge, permission.Subject{})
	if !judge.Hides("mcp__db__drop_table") || judge.Hides("WebFetch") {
		t.Error("only a rule on the whole tool hides it")
	}
}

func TestAcceptEdits(t *testing.T) {
	t.Parallel()
	table{
		allow: {"Edit: README.md", "Write: new/file.txt", "echo x > f", "Write: .gitignore", "Write: .github/ci.yml"},
		ask: {
			"Write: ../new.txt", "Write: dangling", "Write: to-home/new.txt", "Edit: .env", "Edit: .git/config", "Write: to-git/hooks/pre-commit",
			"Write: .verboo/settings.json", "Write: .claude/settings.local.json", "Write: aru.json", "Write: .mcp.json", "Write: hooks.json",
			"Write: ~/.verboo/settings.json", "echo x > .git/config", "rm README.md",
		},
	}.check(t, newJudge(t, events.Policy{}, newProject(t)), permission.Subject{Mode: events.ModeAcceptEdits})
}

func TestReadOnlyBeatsAllowRules(t *testing.T) {
	t.Parallel()
	judge := newJudge(t, events.Policy{Allow: rules("Bash", "Edit", "Write", "mcp__db", "WebFetch")}, newProject(t))
	limits := events.Limits{ReadOnly: true, Writable: []string{".verboo/plans/*.md"}}
	calls := table{
		allow: {"Read: README.md", "git status", "cat README.md", "Write: .verboo/plans/a.md", "WebFetch: https://example.com", "Agent: explore"},
		deny: {
			"Edit: README.md", "Write: .verboo/plans/a.sh", "Write: .verboo/plans/../settings.json", "mcp__db__query",
			"echo x > f", "sed -i s/a/b/ README.md", "ls && touch m", "ls $(touch m)", "go test", "$X", "echo x > $F",
		},
	}
	for _, mode := range events.PermissionModes {
		calls.check(t, judge, permission.Subject{Mode: mode, Limits: []events.Limits{limits}})
	}
	table{deny: calls[deny]}.check(t, judge, permission.Subject{Mode: events.ModePlan})
	table{deny: {"Write: .verboo/plans/a.md"}}.check(t, judge, permission.Subject{Limits: []events.Limits{limits, {ReadOnly: true}}})
}

func TestSandboxMode(t *testing.T) {
	t.Parallel()
	policy := events.Policy{
		Ask: rules("Bash(git push *)"), Deny: rules("Bash(curl *)", "Read(secrets/**)"),
		Defaults: defaults(t, `{"bash": {"*": "ask", "npm publish": "ask"}}`),
	}
	judge, subject := newJudge(t, policy, newProject(t)), permission.Subject{Mode: events.ModeSandbox}
	table{
		allow: {"Edit: README.md", "make", "rm -rf src", "cat $F > $G", "echo x > /etc/x", "echo x > .git/config", "git diff", "f() { ls; }; f"},
		ask:   {"Write: ../new.txt", "Edit: .git/config", "Read: .env", "git push", "npm publish", "mcp__db__query", "WebFetch: example.com"},
		deny:  {"make && curl x", "cat secrets/token.txt", "cat .env", "cat ~/.ssh/id_ed25519"},
	}.check(t, judge, subject)
	if got := judge.Decide(subject, events.Access{Tool: "run", Runs: "make"}); got.Decision != ask {
		t.Errorf("a tool that confines nothing got %+v", got)
	}
}

func TestAruDefaults(t *testing.T) {
	t.Parallel()
	policy := events.Policy{
		Defaults: defaults(t, `{"read": {"*": "allow", "secrets/*": "deny"}, "edit": {"*": "ask", "*.md": "allow"}, "webfetch": "deny",
			"bash": {"*": "ask", "git *": "allow", "git push": "deny", "npm test": "allow"}}`),
		AgentDefaults: map[string][]events.Default{"writer": defaults(t, `{"edit": "allow"}`)},
		Deny:          rules("Edit(src/b.go)"),
	}
	judge := newJudge(t, policy, newProject(t))
	table{
		allow: {"Edit: docs/guide.md", "git commit -m x", "npm test -- x", "Read: README.md"},
		ask:   {"Edit: src/a.go", "git add . && make", "npm testx", "Read: .env"},
		deny:  {"git push origin", "git add . && git push", "git -C src push", "Read: secrets/token.txt", "cat secrets/token.txt", "WebFetch: example.com"},
	}.check(t, judge, permission.Subject{})

	own := defaults(t, `{"bash": "allow", "edit": "deny"}`)
	table{
		allow: {"git push"},
		deny:  {"Edit: docs/guide.md", "Write: new.md", "echo x > f", "WebFetch: example.com"},
	}.check(t, judge, permission.Subject{Defaults: own})
	table{
		allow: {"Edit: src/a.go", "git push"},
		deny:  {"Edit: src/b.go"},
	}.check(t, judge, permission.Subject{AgentType: "writer", Defaults: own})
}

func TestWorktreeStandsForTheProject(t *testing.T) {
	t.Parallel()
	project := newProject(t)
	tree := project.StateDir + "/worktrees/w"
	write(t, tree+"/.git", "gitdir: elsewhere\n")
	table{
		allow: {"Write: src/a.go", "Read: " + project.Root + "/README.md"},
		ask:   {"Write: " + project.Root + "/README.md", "Write: .git", "Write: ../other/a.go"},
		deny:  {"Read: secrets/token.txt"},
	}.check(t, newJudge(t, events.Policy{Deny: rules("Read(/secrets/**)")}, project), permission.Subject{Cwd: tree, Mode: events.ModeAcceptEdits})
}

func TestRulesOnOffer(t *testing.T) {
	t.Parallel()
	judge := newJudge(t, events.Policy{Ask: rules("Bash(git push *)")}, newProject(t))
	for call, want := range map[string][]string{
		"go test ./a":                     {"Bash(go test *)"},
		"ls && rm x":                      {"Bash(rm x)"},
		"rm *.o":                          {`Bash(rm \*.o)`},
		"Edit: src/a.go":                  {"Edit(/src/a.go)"},
		"WebFetch: https://example.com/a": {"WebFetch(domain:example.com)"},
		"git push":                        nil,
	} {
		if got := judge.Decide(permission.Subject{}, access(call)).Rules; !slices.Equal(got, want) {
			t.Errorf("%q offers %q, want %q", call, got, want)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	policy := events.Policy{Allow: rules("Bash(go test *)", "Edit(src/**)"), Deny: rules("Read(secrets/**)", "Bash(rm *)")}
	judge := newJudge(b, policy, newProject(b))
	for _, call := range []string{"Read: src/a.go", "Edit: src/a.go", "git status", "cd src && go test ./... 2>&1 | tail -20"} {
		b.Run(call, func(b *testing.B) {
			for b.Loop() {
				judge.Decide(permission.Subject{}, access(call))
			}
		})
	}
}
