package skills

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/frontmatter"
	"github.com/verboo-kernel/verboo/rules/permission"
)

// A definition is a command or a skill, as its file was when it was read.
type definition struct {
	origin
	description, hint, body string
	model, agent            string
	fork                    bool
	allowed                 []string
	withheld                bool // it would approve tools, if it were trusted
	forUser, forModel       bool
}

// reread reads the file as it is now. Trust was given to what it held at the
// start, so what an edit adds is text, and approves or runs nothing by itself.
func (d *definition) reread() (*definition, error) {
	now, err := d.read()
	if err == nil {
		now.allowed, now.trusted = d.allowed, d.trusted && now.body == d.body
	}
	return now, err
}

func (o origin) read() (*definition, error) {
	if o.within != "" {
		if _, inside := pathname.Below(o.within, permission.Resolve("/", "", o.path)); !inside {
			return nil, fmt.Errorf("%s is a link that leaves a project that is not trusted", o.path)
		}
	}
	doc, err := frontmatter.Read(o.path)
	if err != nil {
		return nil, err
	}
	if doc.Body == "" {
		return nil, fmt.Errorf("%s has no instructions", o.path)
	}
	var faults []error
	check := func(f frontmatter.Field, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", o.path, f.Line, err))
		}
	}
	flag := func(key string, value bool) bool {
		if f, ok := doc.Get(key); ok && !f.IsEmpty() {
			value, err = f.Bool()
			check(f, err)
		}
		return value
	}
	firstLine, _, _ := strings.Cut(strings.TrimLeft(doc.Body, "# "), "\n")
	d := &definition{
		origin: o, body: doc.Body, hint: prose.OneLine(doc.Text("argument-hint")),
		description: prose.OneLine(cmp.Or(doc.Text("description"), firstLine) + " " + doc.Text("when_to_use")),
		model:       doc.Text("model"), agent: doc.Text("agent"), fork: doc.Text("context") == "fork",
		forUser: flag("user-invocable", true), forModel: !flag("disable-model-invocation", false) && o.skill,
	}
	if name := doc.Text("name"); o.skill && name != "" && !strings.ContainsAny(name, " /") {
		d.name = name
	}
	d.name = norm.NFC.String(strings.Join(strings.Fields(d.name), "-"))
	if d.model == "inherit" {
		d.model = ""
	}
	if f, ok := doc.Get("allowed-tools"); ok && !f.IsEmpty() {
		d.withheld = !o.trusted
		if o.trusted {
			d.allowed, err = f.List()
			check(f, err)
		}
	}
	return d, errors.Join(faults...)
}
