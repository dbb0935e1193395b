package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/frontmatter"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// An agent's modes. OpenCode's "all" is a primary agent that is listed too.
const (
	primary  = "primary"
	subagent = "subagent"
)

const defaultMaxToolCalls = 20

// A definition is one agent, from a file or built in.
type definition struct {
	stem, name, description string
	summary                 string // the start of the description, on one line
	path                    string // empty if built in
	mode, model, isolation  string
	listed                  bool // the model is told of it
	role                    events.Role
	// narrowing holds the patterns of entries such as "Bash(psql *)" in its tool list.
	narrowing []events.Default
	untrusted bool
	warnings  []string
	disabled  error
}

func blankDefinition(path string) *definition {
	stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), copilotSuffix)
	stem = norm.NFC.String(stem)
	return &definition{stem: stem, name: stem, path: path, mode: primary}
}

// read never fails: what is wrong with the file is in the definition. In Claude
// Code's folder, an agent with no mode is there to be delegated to.
func read(path string, claude bool) *definition {
	d := blankDefinition(path)
	d.listed = claude
	doc, err := frontmatter.Read(path)
	if err != nil {
		d.disabled = err
		return d
	}
	d.name, d.description = cmp.Or(prose.PlainLine(doc.Text("name")), d.stem), doc.Text("description")
	d.summary = summarise(d.description)
	d.role = events.Role{Prompt: doc.Body, MaxToolCalls: defaultMaxToolCalls}
	if model := doc.Text("model"); !strings.EqualFold(model, "inherit") {
		d.model = model
	}
	for _, key := range []string{"name", "description"} {
		if doc.Text(key) == "" {
			d.warn(1, "it has no %s", key)
		}
	}
	for _, key := range []string{"hooks", "mcpServers", "skills"} {
		if f, ok := doc.Get(key); ok {
			d.warn(f.Line, "%s has no effect in an agent's file", f.Key)
		}
	}
	if f, ok := doc.Get("mode"); ok {
		d.readMode(f)
	}
	if f, ok := errors.AsType[*fault](d.restrict(doc)); ok {
		d.disabled = fmt.Errorf("%s:%d: %w", path, f.line, f.cause)
	}
	if doc.Text("name") == "" { // only OpenCode's files need none
		d.coverWrite()
	}
	return d
}

func (d *definition) readMode(f frontmatter.Field) {
	switch mode := strings.ToLower(f.Text()); mode {
	case subagent:
		d.mode, d.listed = subagent, true
	case primary, "all":
		d.listed = mode != primary
	default:
		d.warn(f.Line, "mode must be primary or subagent, so %q is read as primary", f.Text())
	}
}

func (d *definition) warn(line int, format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf("%s:%d: ", d.path, line)+fmt.Sprintf(format, args...))
}

// readUntrusted reads an agent of an untrusted project, which may only restrict.
// Through a link, it could put any file of the user's in a prompt.
func readUntrusted(path, root string, claude bool) *definition {
	if _, inside := pathname.Below(root, permission.Resolve(root, "", path)); !inside {
		d := blankDefinition(path)
		d.disabled = fmt.Errorf(`%s leads out of the project, so it needs "verboo trust"`, path)
		return d
	}
	d := read(path, claude)
	d.untrusted = true
	if slices.ContainsFunc(d.role.Defaults, func(entry events.Default) bool { return entry.Decision == events.Allow }) {
		d.warnings = append(d.warnings, d.path+`: what its permission allows is passed over until "verboo trust"`)
	}
	return d
}

// refusal says why the agent cannot run, and is nil if it can.
func (d *definition) refusal() error {
	if d.disabled == nil {
		return nil
	}
	return events.Errorf(events.CodeInvalid, "agent %s is disabled: %v", d.stem, d.disabled)
}

// handles are the words by which the user calls the agent.
func (d *definition) handles() []string {
	return slices.DeleteFunc(slices.Compact([]string{handle(d.stem), handle(d.name)}), func(word string) bool { return word == "" })
}

// handle makes a word of a name: "Code Reviewer" is code-reviewer.
func handle(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFC.String(name)), outsideHandle), "-")
}

func outsideHandle(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != '_' && r != '-'
}

// summaryBytes is enough for a description to say when its agent is of use.
const summaryBytes = 200

func summarise(description string) string {
	text, _, _ := strings.Cut(description, "<example>")
	return clip.Head(prose.PlainLine(strings.ReplaceAll(text, `\n`, " ")), summaryBytes)
}
