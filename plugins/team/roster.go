package team

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

const (
	rosterFile = ".verboo/team.json"
	everyone   = "*"
)

// A roster is the team file.
type roster struct {
	Schema  string    `json:"$schema"`
	Name    string    `json:"name"`
	Members []*member `json:"members"`

	variables []string // that the webhooks name
	secrets   []string // the webhooks' addresses, and the environment's credentials
}

type member struct {
	Name    string `json:"name"`
	Webhook string `json:"webhook"`
	Format  format `json:"format"`

	// A member with a webhook has either its address, or the reason why it
	// cannot be called.
	address  *url.URL
	obstacle string
}

// readRoster returns nil if there is no team file. No error holds an address.
func readRoster(path string, trusted bool) (*roster, error) {
	file, err := userjson.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var r roster
	if err == nil {
		err = userjson.Decode(file, &r)
	}
	if err != nil {
		return nil, err
	}
	r.Name, r.secrets = strings.TrimSpace(r.Name), credentialsIn(os.Environ())
	for i, m := range r.Members {
		if err := r.admit(m, r.Members[:i]); err != nil {
			return nil, fmt.Errorf("%s: member %d: %w", path, i+1, err)
		}
		if m.Webhook != "" {
			r.resolve(m, trusted)
		}
	}
	return &r, nil
}

func (r *roster) admit(m *member, earlier []*member) error {
	if m == nil || strings.TrimSpace(m.Name) == "" {
		return errors.New(`"name" is missing`)
	}
	m.Name, m.Webhook = strings.TrimSpace(m.Name), strings.TrimSpace(m.Webhook)
	m.Format = cmp.Or(format(strings.ToLower(strings.TrimSpace(string(m.Format)))), jsonFormat)
	if find(earlier, m.Name) != nil {
		return fmt.Errorf("the name %q is taken", m.Name)
	}
	if !slices.Contains([]format{jsonFormat, slackFormat, discordFormat}, m.Format) {
		return errors.New(`"format" must be json, slack or discord`)
	}
	return nil
}

func (r *roster) resolve(m *member, trusted bool) {
	// Only ${NAME} is a variable, since a bare $ is legal in an address.
	address := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(m.Webhook, func(reference string) string {
		name := reference[2 : len(reference)-1]
		r.variables = append(r.variables, name)
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			m.obstacle = name + " is not set"
		}
		return value
	})
	if m.obstacle == "" && !httpurl.Valid(address) {
		m.obstacle = "it is not an http or https address"
	}
	if m.obstacle == "" {
		r.secrets = append(r.secrets, address)
	}
	if !trusted {
		m.obstacle = `this project is not trusted (see "verboo trust")`
	}
	if m.obstacle == "" {
		m.address, _ = url.Parse(address) // it is valid
	}
}

// recipients returns the members that are meant, or the reason for a skip. One
// name that is unknown does not keep a message from the others.
func (r *roster) recipients(team string, wanted []string) ([]*member, error) {
	switch {
	case r == nil:
		return nil, errors.New("no team file: " + rosterFile + " does not exist")
	case team != "" && !sameName(r.Name, team):
		return nil, fmt.Errorf("unknown team %q: %s describes %q", team, rosterFile, r.Name)
	case len(r.Members) == 0:
		return nil, errors.New(rosterFile + " has no members")
	case len(wanted) == 0 || slices.Contains(wanted, everyone):
		return slices.Clone(r.Members), nil
	}
	var found []*member
	for _, name := range wanted {
		if m := find(r.Members, name); m != nil && !slices.Contains(found, m) {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, r.unknown(wanted)
	}
	return found, nil
}

// unknown names those in wanted who are no members, and is nil if all are.
func (r *roster) unknown(wanted []string) error {
	strangers := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return name == everyone || find(r.Members, name) != nil })
	if len(strangers) == 0 {
		return nil
	}
	return fmt.Errorf("unknown recipient %s: the team has %s", strings.Join(strangers, ", "), strings.Join(names(r.Members), ", "))
}

func sameName(known, given string) bool {
	return strings.EqualFold(norm.NFC.String(known), norm.NFC.String(strings.TrimSpace(given)))
}

func find(members []*member, name string) *member {
	for _, m := range members {
		if sameName(m.Name, name) {
			return m
		}
	}
	return nil
}

func names(members []*member) []string {
	list := make([]string, len(members))
	for i, m := range members {
		list[i] = m.Name
	}
	return list
}
