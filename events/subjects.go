// Package events is verboo's wire contract: the subjects on the bus and the
// JSON that travels on them. It holds types only.
package events

import (
	"strings"
	"unicode"
)

// ProtocolVersion is the version that a plugin and its host must share.
const ProtocolVersion = 1

// KernelSession stands in a subject for events that belong to no session.
const KernelSession = "kernel"

// AllEvents covers the events of every session.
const AllEvents = "verboo.events.>"

// IsName reports whether s can name a plugin, tool, session or agent: up to 64
// letters, digits, - and _.
func IsName(s string) bool {
	return s != "" && len(s) <= 64 && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
}

// EventSubject carries one session's events of one name. Either part may be
// the wildcard "*".
func EventSubject(session string, name Name) string {
	return "verboo.events." + session + "." + string(name)
}

// DeltaSubject carries a session's streamed text. Deltas may be dropped and
// are never stored.
func DeltaSubject(session string) string { return "verboo.deltas." + session }

// KernelSubject and a verb take a client's requests. The bus lets a
// client publish under its own name only, so the kernel knows who asks.
func KernelSubject(client string) string { return "verboo.kernel." + client }

// PluginSubject and a verb take the kernel's calls to one plugin.
func PluginSubject(plugin string) string { return "verboo.plugin." + plugin }

// UserSubject and a verb take questions for a session's user. Only
// front ends may subscribe to it.
func UserSubject(session string) string { return "verboo.user." + session }

// InboxPrefix is where a client receives replies.
func InboxPrefix(client string) string { return "verboo.inbox." + client }

// A Verb is the last token of a request's subject. Its parameters tie the
// request's type to the result's.
type Verb[Request, Result any] string

// Cancel is the verb that withdraws an open request. Both messages carry the
// same CallHeader.
const (
	Cancel     = "cancel"
	CallHeader = "Verboo-Call"
)

// A Reply answers every request.
type Reply[Result any] struct {
	Result Result `json:"result,omitzero"`
	Error  *Error `json:"error,omitempty"`
}

// None is a request or result with no content.
type None struct{}

// Credentials let one client onto the bus.
type Credentials struct {
	URL   string `json:"url"`
	Name  string `json:"name"`
	Token string `json:"token"`
}

// A FrontEndSetup is what a front-end program reads from descriptor 3.
type FrontEndSetup struct {
	Bus     Credentials `json:"bus"`
	Project Project     `json:"project"`
	// Open is the session that the command line asks for.
	Open    OpenRequest `json:"open"`
	Prompt  string      `json:"prompt,omitempty"`
	Version string      `json:"version"`
}
