package agents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/frontmatter"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A fault is a restriction that cannot be read.
type fault struct {
	line  int
	cause error
}

func (f *fault) Error() string { return f.cause.Error() }

// at places err on a field's line, unless it has a place already.
func at(f frontmatter.Field, err error) error {
	if _, placed := errors.AsType[*fault](err); err == nil || placed {
		return err
	}
	return &fault{f.Line, err}
}

// restrictions are the fields that limit an agent, by their spellings.
var restrictions = []struct {
	keys []string
	read func(*definition, frontmatter.Field) error
}{
	{[]string{"tools", "tool", "allowedTools"}, (*definition).readTools},
	{[]string{"disallowedTools"}, (*definition).readDisallowed},
	{[]string{"permission", "permissions"}, func(d *definition, f frontmatter.Field) error { return d.readPermission(f) }},
	{[]string{"permissionMode"}, (*definition).readPermissionMode},
	{[]string{"maxTurns", "maxSteps", "steps"}, (*definition).readMaxTurns},
	{[]string{"readOnly"}, (*definition).readReadOnly},
	{[]string{"isolation"}, (*definition).readIsolation},
}

// restrict reads every restriction, and stops at the first fault.
func (d *definition) restrict(doc frontmatter.Document) error {
	var keys []string
	for _, r := range restrictions {
		keys = append(keys, r.keys...)
		first := 0
		for _, f := range doc.Fields {
			if line := f.Swallowed(r.keys...); line != 0 {
				return &fault{line, fmt.Errorf(`this looks like a field, which must start its line with "%s:"`, r.keys[0])}
			}
			if !f.Is(r.keys...) {
				if f.Resembles(r.keys[0]) {
					return at(f, fmt.Errorf("%s is no field: it looks like a slip for %s", f.Key, r.keys[0]))
				}
				continue
			}
			if first != 0 {
				return at(f, fmt.Errorf("%s repeats line %d", f.Key, first))
			}
			first = f.Line
			if err := r.read(d, f); err != nil {
				return at(f, err)
			}
		}
	}
	if line := doc.Stray(keys...); line != 0 {
		return &fault{line, errors.New(`this looks like a field, which must stand between the two "---" lines that start the file`)}
	}
	return nil
}

func (d *definition) readTools(f frontmatter.Field) error {
	if f.IsMap() {
		return d.readToolMap(f)
	}
	items, err := f.List()
	if err != nil {
		return fmt.Errorf("%w, or a map of names to true or false", err)
	}
	if f.IsEmpty() {
		d.warn(f.Line, "%s is empty, so the agent has none; leave the line out for all", f.Key)
	}
	if slices.Contains(items, "*") || strings.EqualFold(f.Text(), "all") {
		return nil
	}
	d.role.Tools, items = []string{}, fromCopilot(d.path, items)
	var whole []string
	for _, item := range items {
		if !strings.Contains(item, "(") {
			whole = append(whole, toolNames(item)...)
		}
	}
	for _, item := range items {
		tool, spec, narrowed := strings.Cut(item, "(")
		d.role.Tools = union(d.role.Tools, toolNames(tool))
		if !narrowed {
			continue
		}
		if err := permission.CheckRule(item); err != nil {
			return err
		}
		if !slices.Contains(whole, toolNames(tool)[0]) {
			d.narrow(tool, strings.TrimSpace(strings.TrimSuffix(spec, ")")))
		}
	}
	return nil
}

// narrow denies a tool's calls except those that fit spec. These get no
// decision, so the user's rules and the permission mode judge them as ever.
func (d *definition) narrow(tool, spec string) {
	rest := events.Default{Category: tool, Pattern: "*", Decision: events.Deny}
	if !slices.Contains(d.narrowing, rest) {
		d.narrowing = append(d.narrowing, rest)
	}
	patterns := []string{strings.TrimPrefix(spec, "domain:")}
	if prefix, ok := strings.CutSuffix(spec, ":*"); ok {
		patterns = []string{prefix + " *"}
	} else if toolNames(tool)[0] == agentTool {
		patterns = permission.SplitRules(spec)
	}
	for _, pattern := range patterns {
		d.narrowing = append(d.narrowing, events.Default{Category: tool, Pattern: pattern})
	}
}

// readToolMap applies a map of names to true or false to the set of all tools.
func (d *definition) readToolMap(f frontmatter.Field) error {
	entries, err := f.Map()
	granted, exhaustive := []string{}, false
	for _, entry := range entries {
		on, err := entry.Bool()
		switch {
		case err != nil:
			return at(entry, err)
		case entry.Key == "*":
			exhaustive = !on
		case on:
			granted = union(granted, toolNames(entry.Key))
		default:
			d.role.Without = union(d.role.Without, toolNames(entry.Key))
		}
	}
	if exhaustive {
		d.role.Tools = granted
	}
	return err
}

func (d *definition) readDisallowed(f frontmatter.Field) error {
	items, err := f.List()
	for _, item := range items {
		if err := permission.CheckRule(item); err != nil {
			return err
		}
		if strings.Contains(item, "(") {
			d.role.Deny = append(d.role.Deny, item)
		} else {
			d.role.Without = union(d.role.Without, toolNames(item))
		}
	}
	return err
}

// readPermission reads the value under keys: none, a category, or that and a pattern.
func (d *definition) readPermission(f frontmatter.Field, keys ...string) error {
	if f.IsMap() && len(keys) < 2 {
		entries, err := f.Map()
		for _, entry := range entries {
			if err := d.readPermission(entry, append(keys, strings.TrimSpace(entry.Key))...); err != nil {
				return at(entry, err)
			}
		}
		return err
	}
	decision := events.Decision(strings.ToLower(f.Text()))
	if !slices.Contains([]events.Decision{events.Allow, events.Ask, events.Deny}, decision) {
		return fmt.Errorf(`%s must be allow, ask, deny, or a YAML map of those (a key such as "*" needs quotes)`, f.Key)
	}
	keys = append(keys, "*", "*")
	d.role.Defaults = append(d.role.Defaults, events.Default{Category: keys[0], Pattern: keys[1], Decision: decision})
	return nil
}

// coverWrite gives a restricted "edit" the meaning that it has in OpenCode, where
// it is the one category for all changes to files.
func (d *definition) coverWrite() {
	var writes []events.Default
	for _, entry := range d.role.Defaults {
		switch toolNames(entry.Category)[0] {
		case "Write":
			return
		case "Edit":
			entry.Category = "write"
			writes = append(writes, entry)
		}
	}
	if slices.ContainsFunc(writes, func(entry events.Default) bool { return entry.Decision != events.Allow }) {
		d.role.Defaults = append(d.role.Defaults, writes...)
	}
}

// readPermissionMode takes only the mode that restricts. The others are the user's to choose.
func (d *definition) readPermissionMode(f frontmatter.Field) error {
	switch strings.ToLower(f.Text()) {
	case "plan":
		d.role.ReadOnly = true
	case "", "default", "manual":
	case "acceptedits", "bypasspermissions", "auto", "dontask":
		d.warn(f.Line, "%s %s has no effect: the session's mode holds", f.Key, f.Text())
	default:
		return fmt.Errorf("%s must be a mode such as default or plan", f.Key)
	}
	return nil
}

func (d *definition) readReadOnly(f frontmatter.Field) error {
	on, err := f.Bool()
	d.role.ReadOnly = d.role.ReadOnly || on
	return err
}

func (d *definition) readMaxTurns(f frontmatter.Field) (err error) {
	if d.role.MaxToolCalls, err = f.Int(); err == nil && d.role.MaxToolCalls < 1 {
		return fmt.Errorf("%s must be at least 1", f.Key)
	}
	return err
}

func (d *definition) readIsolation(f frontmatter.Field) error {
	if d.isolation = strings.ToLower(f.Text()); d.isolation == "none" {
		d.isolation = ""
	}
	if d.isolation != "" && !slices.Contains(isolations, d.isolation) {
		return fmt.Errorf("%s must be %s", f.Key, strings.Join(isolations, " or "))
	}
	return nil
}

// toolNames returns our names for a tool. An MCP server's name stands for all of its tools.
func toolNames(foreign string) []string {
	if strings.HasPrefix(foreign, "mcp__") && strings.Count(foreign, "__") == 1 && !strings.HasSuffix(foreign, "*") {
		return []string{foreign + "__*"}
	}
	return permission.ToolNames(foreign)
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
