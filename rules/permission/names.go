package permission

import "strings"

// ToolNames returns our names for a tool of aru, OpenCode or Claude Code. Any
// other name is returned as it is.
func ToolNames(foreign string) []string {
	foreign = strings.TrimSpace(foreign)
	switch strings.ToLower(foreign) {
	case "read", "read_file", "read_files", "read_file_smart":
		return []string{"Read"}
	case "write", "write_file", "write_files":
		return []string{"Write"}
	case "edit", "edit_file", "edit_files", "multiedit", "patch", "apply_patch", "lsp_rename":
		return []string{"Edit"}
	case "bash":
		return []string{"Bash"}
	case "glob", "glob_search", "list", "list_directory", "ls", "rank_files":
		return []string{"Glob"}
	case "grep", "grep_search":
		return []string{"Grep"}
	case "webfetch", "web_fetch":
		return []string{"WebFetch"}
	case "websearch", "web_search":
		return []string{"WebSearch"}
	case "agent", "task", "delegate_task":
		return []string{"Agent", "delegate_task"}
	case "todowrite", "create_task_list", "update_task", "update_plan_step":
		return []string{"TodoWrite"}
	case "skill", "invoke_skill":
		return []string{"Skill"}
	case "enter_plan_mode":
		return []string{"EnterPlanMode"}
	case "exit_plan_mode":
		return []string{"ExitPlanMode"}
	case "lsp", "lsp_definition", "lsp_references", "lsp_hover", "lsp_diagnostics":
		return []string{"lsp"}
	}
	return []string{foreign}
}
