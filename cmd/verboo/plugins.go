package main

import (
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/features"
	"github.com/verboo-kernel/verboo/plugins/agents"
	"github.com/verboo-kernel/verboo/plugins/budget"
	"github.com/verboo-kernel/verboo/plugins/compactor"
	"github.com/verboo-kernel/verboo/plugins/failover"
	"github.com/verboo-kernel/verboo/plugins/files"
	"github.com/verboo-kernel/verboo/plugins/flags"
	"github.com/verboo-kernel/verboo/plugins/hooks"
	"github.com/verboo-kernel/verboo/plugins/instructions"
	"github.com/verboo-kernel/verboo/plugins/lsp"
	"github.com/verboo-kernel/verboo/plugins/mcp"
	"github.com/verboo-kernel/verboo/plugins/memory"
	"github.com/verboo-kernel/verboo/plugins/plan"
	"github.com/verboo-kernel/verboo/plugins/prompt"
	"github.com/verboo-kernel/verboo/plugins/remote"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/plugins/search"
	"github.com/verboo-kernel/verboo/plugins/shell"
	"github.com/verboo-kernel/verboo/plugins/skills"
	"github.com/verboo-kernel/verboo/plugins/team"
	"github.com/verboo-kernel/verboo/plugins/todo"
	"github.com/verboo-kernel/verboo/plugins/undo"
	"github.com/verboo-kernel/verboo/plugins/verify"
	"github.com/verboo-kernel/verboo/plugins/vibe"
	"github.com/verboo-kernel/verboo/plugins/web"
	"github.com/verboo-kernel/verboo/plugins/worktree"
)

// builtins is the one list of built-in plugins. Their contexts reach the system
// prompt in this order.
var builtins = []builtin{
	linked(prompt.New),
	linked(files.New),
	linked(search.New),
	linked(todo.New),
	process(shell.New),
	linked(agents.New),
	linked(worktree.New),
	linked(remote.New),
	linked(plan.New),
	linked(vibe.New),
	process(lsp.New),
	linked(undo.New),
	linked(verify.New),
	linked(budget.New),
	linked(failover.New),
	process(features.HookChains.New),
	process(team.New),
	process(hooks.New),
	process(mcp.New),
	process(compactor.New),
	process(memory.New),
	linked(skills.New),
	linked(web.New),
	process(flags.New),
	process(features.Buddy.New),
	process(features.Voice.New),
	linked(instructions.New),
}

type builtin struct {
	new    func() *sdk.Plugin
	linked bool
}

// linked runs a plugin inside the kernel's process.
func linked(plugin func() *sdk.Plugin) builtin { return builtin{plugin, true} }

// process runs a plugin in a process of its own: verboo, executed again.
func process(plugin func() *sdk.Plugin) builtin { return builtin{plugin, false} }
