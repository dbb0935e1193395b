package agents

import (
	"slices"
	"strings"
)

// copilotSuffix stands before ".md" in the name of a Copilot agent's file.
const copilotSuffix = ".agent"

// copilotSet returns our names for one of Copilot's plain words. In another
// program's file, such a word may name a plugin's tool.
func copilotSet(name string) []string {
	switch strings.ToLower(name) {
	case "edit", "new":
		return []string{"Read", "Edit", "Write"} // a file must be read before it is changed
	case "search":
		return []string{"Read", "Glob", "Grep"}
	case "execute", "shell":
		return []string{"Bash", "BashOutput", "KillShell"}
	case "web":
		return []string{"WebFetch", "WebSearch"}
	case "fetch":
		return []string{"WebFetch"}
	case "problems", "usages":
		return []string{"lsp"}
	case "todo", "todos":
		return []string{"TodoWrite"}
	}
	return nil
}

// copilotTool returns our names for a name that only Copilot uses, such as
// "editFiles" or "edit/editFiles".
func copilotTool(name string) []string {
	if set, tool, ok := strings.Cut(name, "/"); ok && (copilotSet(set) != nil || set == "read" || set == "agent") {
		return slices.Concat(copilotTool(tool), copilotSet(tool))
	}
	switch name {
	case "readFile":
		return []string{"Read"}
	case "fileSearch", "listDirectory", "findTestFiles":
		return []string{"Glob"}
	case "textSearch":
		return []string{"Grep"}
	case "codebase":
		return copilotSet("search")
	case "editFiles":
		return copilotSet("edit")
	case "createFile":
		return []string{"Write"}
	case "runCommands", "runInTerminal":
		return copilotSet("execute")
	case "runSubagent":
		return toolNames(agentTool)
	}
	return nil
}

// fromCopilot puts our names in the tool list of an agent that was written for
// Copilot, as its file's name or one of the tools shows. Tools such as "runTests"
// stay unknown: to give Bash for them would allow more than the list does.
func fromCopilot(path string, items []string) (ours []string) {
	if !strings.HasSuffix(strings.ToLower(path), copilotSuffix+".md") &&
		!slices.ContainsFunc(items, func(item string) bool { return copilotTool(item) != nil }) {
		return items
	}
	for _, item := range items {
		names := slices.Concat(copilotTool(item), copilotSet(item))
		if names == nil {
			names = []string{item}
		}
		ours = union(ours, names)
	}
	return ours
}
