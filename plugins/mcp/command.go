package mcp

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

//go:embed help.txt
var help string

// listWait is how long "verboo mcp list" waits for servers.
const listWait = 30 * time.Second

func (p *plugin) command(ctx context.Context, _ *sdk.Host, call events.CommandCall) (result events.CommandResult, err error) {
	<-p.started
	verb, args := "list", call.Args
	if len(args) > 0 {
		verb, args = args[0], args[1:]
	}
	switch {
	case verb == "list" && len(args) == 0:
		if call.SessionID == "" {
			ctx, cancel := context.WithTimeout(ctx, listWait)
			defer cancel()
			p.connectAll(ctx)
		}
		result.Output = p.list()
	case verb == "restart" && len(args) == 1:
		result.Output, err = p.restart(ctx, args[0])
	case verb == "add":
		result.Output, err = p.add(args)
	case verb == "remove":
		result.Output, err = p.remove(args)
	default:
		err = usage("%q is not a request", strings.Join(call.Args, " "))
	}
	return result, err
}

func usage(format string, args ...any) error {
	return events.Errorf(events.CodeInvalid, "%s. Usage:\n\n%s", fmt.Sprintf(format, args...), strings.TrimSpace(help))
}

func (p *plugin) list() string {
	if len(p.servers) == 0 {
		return `No MCP servers are set up. Add one with "verboo mcp add".`
	}
	var rows []string
	for _, s := range p.servers {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", s.name, s.transport(), prose.OneLine(s.state())))
	}
	return strings.TrimSpace(prose.Table(rows))
}

func (p *plugin) restart(ctx context.Context, name string) (string, error) {
	for _, s := range p.enabled() {
		if s.name == name {
			s.disconnect()
			_ = s.connection().await(ctx) // the state has it
			return name + ": " + s.state(), nil
		}
	}
	return "", events.Errorf(events.CodeInvalid, "there is no MCP server %q", name)
}

func newFlags() (flags *pflag.FlagSet, scope *string) {
	flags = pflag.NewFlagSet("mcp", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags, flags.StringP("scope", "s", "", "")
}

func (p *plugin) add(args []string) (string, error) {
	var c config
	flags, scope := newFlags()
	flags.StringVarP(&c.Type, "transport", "t", "", "")
	env, headers := flags.StringArrayP("env", "e", nil, ""), flags.StringArrayP("header", "H", nil, "")
	if err := flags.Parse(args); err != nil {
		return "", usage("%v (put -- before a command's own flags)", err)
	}
	if flags.NArg() < 2 {
		return "", usage("a server needs a name, and a command or a URL")
	}
	name, target := flags.Arg(0), flags.Arg(1)
	if !events.IsName(name) {
		return "", usage("the name %q must be letters, digits, - and _", name)
	}
	if c.Type == "" && strings.Contains(target, "://") || c.transport() != stdio {
		c.URL = target
	} else {
		c.Command, c.Args = p.anchor(target, *scope), flags.Args()[2:]
	}
	c.Type = c.transport()
	if c.URL != "" && (flags.NArg() > 2 || len(*env) > 0) || c.URL == "" && len(*headers) > 0 {
		return "", usage("a URL takes headers, and a command takes arguments and variables")
	}
	var badEnv, badHeader, badConfig error
	c.Env, badEnv = pairs(*env, "=")
	c.Headers, badHeader = pairs(*headers, ":")
	if !strings.HasPrefix(target, "${") {
		badConfig = c.check()
	}
	file, badScope := p.fileOf(*scope)
	if err := errors.Join(badEnv, badHeader, badConfig, badScope); err != nil {
		return "", usage("%s: %v", name, err)
	}
	return p.edit(file, name, sdk.JSON(c))
}

// anchor makes a command such as ./server work from any folder: servers start
// in the project's root.
func (p *plugin) anchor(command, scope string) string {
	if !strings.Contains(command, "/") || strings.ContainsAny(command[:1], "/~$") {
		return command
	}
	path := filepath.Join(p.setup.Cwd, command)
	if inside, err := filepath.Rel(p.setup.Root, path); err == nil && scope == "project" {
		return "./" + inside
	}
	return path
}

func pairs(words []string, separator string) (values map[string]string, err error) {
	values = map[string]string{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, separator)
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, fmt.Errorf("%q is not NAME%sVALUE", word, separator)
		}
		values[name] = strings.TrimSpace(value)
	}
	return values, nil
}

func (p *plugin) remove(args []string) (string, error) {
	flags, scope := newFlags()
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 {
		return "", usage("name one server")
	}
	name := flags.Arg(0)
	file, err := p.fileOf(*scope)
	if err != nil {
		return "", usage("%v", err)
	}
	if *scope == "" {
		// A server that is not known may be an untrusted project's.
		file = filepath.Join(p.setup.Root, projectFile)
		if i := slices.IndexFunc(p.servers, func(s *server) bool { return s.name == name }); i >= 0 {
			file = p.servers[i].file
		}
	}
	return p.edit(file, name, nil)
}

func (p *plugin) fileOf(scope string) (string, error) {
	switch scope {
	case "", "user":
		return filepath.Join(p.setup.Home, "settings.json"), nil
	case "project":
		return filepath.Join(p.setup.Root, projectFile), nil
	}
	return "", fmt.Errorf("the scope %q is neither user nor project", scope)
}

// edit adds a server to a file or, without an entry, removes it.
func (p *plugin) edit(file, name string, entry []byte) (string, error) {
	lock, inProject := file, filepath.Dir(file) != p.setup.Home
	if inProject { // where a lock file would be litter
		lock = filepath.Join(p.setup.StateDir, "mcp", "edit")
	}
	unlock, err := sharedfile.Lock(lock)
	if err != nil {
		return "", err
	}
	defer unlock()
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	changed, existed, err := userjson.Patch(old, []string{settingsKey, name}, entry)
	report := fmt.Sprintf("Added %s to %s.", name, file)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", file, err)
	case entry != nil && existed:
		return "", events.Errorf(events.CodeInvalid, "%s has an MCP server %q already: remove it first", file, name)
	case entry == nil && !existed:
		return "", events.Errorf(events.CodeInvalid, "there is no MCP server %q", name)
	case entry == nil:
		report = fmt.Sprintf("Removed %s from %s.", name, file)
	}
	if inProject {
		report += ` Run "verboo trust" to accept the change.`
	}
	if p.setup.Subcommand == "" {
		report += " It takes effect when verboo next starts."
	}
	return report, sharedfile.Write(file, changed)
}
