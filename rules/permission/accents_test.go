package permission_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/rules/permission"
)

func TestARestrictionHoldsHoweverItsAccentsAreEncoded(t *testing.T) {
	t.Parallel()
	forms, project := []string{"caf\u00e9", "cafe\u0301"}, newProject(t)
	var calls []string
	for _, name := range forms {
		write(t, project.Root+"/"+name+"/a.txt", "text\n")
		calls = append(calls, "Read: "+name+"/a.txt", "cat "+name+"/a.txt", "make "+name+"-all")
	}
	want, bypass := table{deny: calls, allow: {"Read: README.md", "make cafe-all"}}, permission.Subject{Mode: events.ModeBypass}
	for _, name := range forms {
		want.check(t, newJudge(t, events.Policy{Deny: rules("Read("+name+"/**)", "Bash(make "+name+"*)")}, project), bypass)
		aru := defaults(t, `{"read": {"`+name+`/*": "deny"}, "bash": {"make `+name+`*": "deny"}}`)
		want.check(t, newJudge(t, events.Policy{Defaults: aru}, project), bypass)
	}
}
