package lsp

import (
	"encoding/json"
	"net/url"
	"unicode/utf16"
)

// The few shapes of the Language Server Protocol that verboo uses.

const capabilities = `{"window":{"workDoneProgress":true},"experimental":{"serverStatusNotification":true},` +
	`"workspace":{"didChangeWatchedFiles":{"dynamicRegistration":true}},` +
	`"textDocument":{"publishDiagnostics":{"versionSupport":true},"diagnostic":{},"hover":{"contentFormat":["markdown","plaintext"]},` +
	`"documentSymbol":{"hierarchicalDocumentSymbolSupport":true}}}`

type initializeParams struct {
	ProcessID    int             `json:"processId"`
	RootURI      string          `json:"rootUri"`
	Folders      []folder        `json:"workspaceFolders"`
	Capabilities json.RawMessage `json:"capabilities"`
	Options      json.RawMessage `json:"initializationOptions,omitzero"`
}

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

// documentParams serve every message about one document.
type documentParams struct {
	Document documentItem    `json:"textDocument"`
	Position *position       `json:"position,omitzero"`
	Context  json.RawMessage `json:"context,omitzero"`
}

type documentItem struct {
	URI      string  `json:"uri"`
	Language string  `json:"languageId,omitzero"`
	Version  int     `json:"version,omitzero"`
	Text     *string `json:"text,omitzero"`
}

// A position counts lines, and UTF-16 units in a line, from 0.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
}

type location struct {
	URI   string `json:"uri"`
	Range span   `json:"range"`
}

type diagnostic struct {
	Range    span   `json:"range"`
	Severity int    `json:"severity"`
	Message  string `json:"message"`
}

// A symbol has either a Location, or a Selection and Children.
type symbol struct {
	Name      string    `json:"name"`
	Detail    string    `json:"detail"`
	Kind      int       `json:"kind"`
	Selection span      `json:"selectionRange"`
	Location  *location `json:"location"`
	Children  []symbol  `json:"children"`
}

type fileEvent struct {
	URI  string `json:"uri"`
	Type int    `json:"type"`
}

// Types of a fileEvent.
const (
	created = iota + 1
	changed
	deleted
)

// Names of severities and of symbols' kinds, which the protocol numbers from 1.
var (
	severities = []string{"error", "warning", "note", "hint"}
	kinds      = []string{
		"file", "module", "namespace", "package", "class", "method", "property", "field", "constructor", "enum", "interface", "function", "variable",
		"constant", "string", "number", "boolean", "array", "object", "key", "null", "member", "struct", "event", "operator", "parameter",
	}
)

func nameOf(names []string, number int) string {
	if number < 1 || number > len(names) {
		return "other"
	}
	return names[number-1]
}

func uriOf(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// pathOf returns any other address than a file's as it is.
func pathOf(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	return uri
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }
