package e2e

import (
	"strconv"
	"strings"
)

// PIDs returns the words of a text that can be process ids.
func PIDs(text string) (pids []int) {
	for word := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(word); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
