package sandbox

import (
	"slices"
	"strings"
)

// Explain returns a note for the model if a command's output shows that it may
// have run into the sandbox. The system's own errors do not say so.
func (s *Sandbox) Explain(output string) string {
	output = strings.ToLower(output)
	shows := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
	}
	var notes []string
	if shows("read-only file system", "device or resource busy", "operation not permitted") {
		notes = append(notes, "commands may write only in the project, $TMPDIR and build caches, and not in git's hooks or config, "+
			"in agent settings, or where a rule denies it. The user can add folders with the setting sandbox.writable.")
	}
	if shows("permission denied", "operation not permitted") {
		notes = append(notes, "commands cannot read credentials, verboo's state, or paths that a rule denies.")
	}
	if !s.settings.online() && shows("network is unreachable", "connection refused", "could not resolve", "couldn't connect", "could not connect",
		"failed to connect", "name resolution", "no such host", "eai_again", "enotfound", "enetunreach", "econnrefused") {
		notes = append(notes, "commands reach only the servers that this session started. The user can allow more with the settings "+
			"sandbox.ports and sandbox.network.")
	}
	if notes == nil {
		return ""
	}
	return "[Sandbox: " + strings.Join(notes, " Also, ") + "]"
}
