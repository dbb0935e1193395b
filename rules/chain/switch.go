package chain

import (
	"slices"
	"strings"
)

// SwitchVariable is the environment variable that turns hook chains on.
const SwitchVariable = "CLAUDE_CODE_ENABLE_HOOK_CHAINS"

// IsOn reads the value of the switch.
func IsOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
