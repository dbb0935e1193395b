package chain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
)

// incidental matches what differs between two reports of one failure. Small
// numbers stay: an exit code, a line or an HTTP status says how something failed.
var incidental = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,            // UUID
		`\d{4}[-/]\d\d[-/]\d\dT?`,                                  // date
		`\d\d?:\d\d:\d\d([.,]\d+)?`,                                // time of day
		`\b(\d+([.,]\d+)? ?([nµum]?s|m|h|sec(ond)?s?))+\b`,         // duration
		`\b(0x[0-9a-f]+|[0-9a-f]{7,})\b`,                           // address, hash
		`\b[a-z]+_[a-z]*\d[a-z0-9]{6,}\b`,                          // req_011CXa4f
		`\b(pid|process|goroutine|id)[ :=#]+[\w-]*\d[\w-]*|\d{5,}`, // process, port
		`\btmp\.?\w{6,10}\b`,                                       // temporary file
	}, "|"))
})

// fingerprint stands for what failed and how.
func fingerprint(e *events.Event) string {
	what := e.TaskSubject + "\n" + e.TaskDescription + "\n" + e.Prompt
	if e.ToolName != "" {
		var input map[string]any
		_ = json.Unmarshal(e.ToolInput, &input) // what is no object has no arguments
		delete(input, "description")            // the model words it anew each time
		what = fmt.Sprint(e.ToolName, input)
	}
	how := incidental().ReplaceAllString(errorOf(e), "")
	return Digest(triggerKey(e.Name, OutcomeOf(e)), e.TaskStatus, what, prose.OneLine(how))
}

// Digest returns a short, stable id for a list of strings.
func Digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}
