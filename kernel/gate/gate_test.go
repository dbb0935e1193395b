package gate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/gate"
)

func TestApprovalsLastAndStayWithTheirAgent(t *testing.T) {
	t.Parallel()
	project := events.Project{Root: t.TempDir(), StateDir: t.TempDir()}
	open := func() *gate.Gate {
		g, err := gate.New(events.Policy{Deny: []events.Rule{{Text: "Bash(make clean)"}}}, project, nil)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	first, second := open(), open()
	if err := first.Remember("reviewer", []string{"Bash(make *)"}); err != nil {
		t.Fatal(err)
	}
	if err := second.Remember("", []string{"Bash(npm test)"}); err != nil {
		t.Fatal(err)
	}
	later := open()
	for _, c := range []struct {
		agent, command string
		want           events.Decision
	}{
		{"reviewer", "make all", events.Allow}, {"reviewer", "make clean", events.Deny}, {"reviewer", "npm test", events.Ask},
		{"", "make all", events.Ask}, {"", "npm test", events.Allow},
	} {
		if got := later.Judge(gate.Subject{AgentType: c.agent}, events.Access{Tool: "Bash", Runs: c.command}); got.Decision != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestBrokenApprovalsAreNamed(t *testing.T) {
	t.Parallel()
	for _, text := range []string{`{"version": 1, "agents": [`, `{"version": 2}`} {
		project := events.Project{Root: t.TempDir(), StateDir: t.TempDir()}
		if err := os.WriteFile(project.StateDir+"/approvals.json", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := gate.New(events.Policy{}, project, nil); err == nil || !strings.Contains(err.Error(), "approvals.json") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
