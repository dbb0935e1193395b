// Package dialog lets verboo put a question to the user before there is a bus.
// "verboo-tui dialog" reads a Dialog as JSON from descriptor 3, and writes the
// answer as text to descriptor 4.
package dialog

// Argument makes verboo-tui show one dialog and end.
const Argument = "dialog"

// The answers to a dialog with neither choices nor a placeholder. Any dialog
// that the user leaves has an empty answer.
const (
	Yes = "yes"
	No  = "no"
)

// A Dialog asks for yes or no, for one of its choices, or for a line of text.
type Dialog struct {
	Title string `json:"title"`
	// Text is shown as it is, above the question.
	Text    string   `json:"text,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	// Placeholder is shown in the empty field.
	Placeholder string `json:"placeholder,omitempty"`
}

// A Choice is answered by its label.
type Choice struct {
	Label  string `json:"label"`
	Detail string `json:"detail,omitempty"`
}
