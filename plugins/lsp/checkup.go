package lsp

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// checkup misses a built-in server only in a project of its language.
func (p *plugin) checkup(_ context.Context, host *sdk.Host, _ events.Scope) []events.Finding {
	inProject := func(name string) bool {
		_, err := os.Stat(filepath.Join(host.Setup.Root, name))
		return err == nil
	}
	findings := []events.Finding{sdk.FindProgram("ast-grep", "the ast_grep tool", installAstGrep)}
	for _, l := range p.languages {
		found := sdk.FindProgram(l.Command[0], "the lsp tool on "+strings.Join(l.Extensions, " "), cmp.Or(l.install, `or mend its command in the "lsp" setting`))
		if found.Health != events.Healthy && l.install == "" {
			found.Health = events.Warning // the user asked for this one
		}
		if found.Health != events.Absent || slices.ContainsFunc(l.Roots, inProject) {
			findings = append(findings, found)
		}
	}
	return findings
}
