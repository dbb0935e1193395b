package main

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verboo-kernel/verboo/events"
)

const (
	trustFlag  = "trust-project"
	pluginFlag = "plugin"
)

func limitFlags(c *cobra.Command, maxTurns *int, timeout *time.Duration) {
	c.Flags().IntVar(maxTurns, "max-turns", 0, "fail a task after so many model requests")
	c.Flags().Func("timeout", "time limit of each attempt: a `duration` such as 90s or 30m", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		if *timeout, err = time.ParseDuration(text); err != nil || *timeout < time.Millisecond {
			return usage("give a length of time such as 90s or 30m")
		}
		return nil
	})
}

func onePrompt(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usage("unexpected argument %q: quote the prompt, and separate several rules by commas", args[1])
	}
	return nil
}

// exactly is cobra.ExactArgs with an error that counts as bad usage.
func exactly(n int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) != n {
			return usage("usage: %s", c.UseLine())
		}
		return nil
	}
}

// splitAddress reads a flag's HOST:PORT. Other machines are let in only by naming a host.
func splitAddress(flag, address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, bad := strconv.ParseUint(digits, 10, 16)
	if err != nil || bad != nil {
		return "", 0, usage("--%s must be HOST:PORT, such as %s:9464, not %q", flag, loopback, address)
	}
	return cmp.Or(host, loopback), int(number), nil
}

// bootFlags adds verboo's own flags and the plugins' to a command.
func (a *app) bootFlags(c *cobra.Command, o *bootOptions) {
	f := c.Flags()
	f.StringVar(&o.model, "model", "", "`provider/model`, or sonnet, opus, haiku or fable")
	f.StringVar(&o.mode, "permission-mode", "", "what may run without asking: "+strings.Join(modeNames(), ", "))
	f.BoolVar(&o.bypass, "dangerously-skip-permissions", false, "the same as --permission-mode bypassPermissions")
	f.StringArrayVar(&o.allow, "allowedTools", nil, "`rules` that need no approval, such as 'Bash(go test *),Edit'")
	f.StringArrayVar(&o.deny, "disallowedTools", nil, "`rules` that are refused in every mode")
	f.BoolVar(&o.trust, trustFlag, false, "trust this project's settings for this run")
	f.StringArray(pluginFlag, nil, "also use the plugin at this `path`") // see cutPluginFlags
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "allowed-tools", "allowedTools", 1))
	})
	_ = c.RegisterFlagCompletionFunc("permission-mode", cobra.FixedCompletions(modeNames(), cobra.ShellCompDirectiveNoFileComp))

	o.flags = map[string]string{}
	for _, p := range a.plugins {
		for _, flag := range p.manifest.Flags {
			set := func(value string) error { o.flags[flag.Name] = value; return nil }
			switch {
			case f.Lookup(flag.Name) != nil:
			case flag.Switch:
				f.BoolFunc(flag.Name, flag.Usage, set)
			default:
				f.Func(flag.Name, flag.Usage, set)
			}
		}
	}
}

func modeNames() (names []string) {
	for _, m := range events.PermissionModes {
		names = append(names, string(m))
	}
	return names
}

// cutPluginFlags takes out the flags that decide which plugins there are. They are
// needed before the others can be parsed, since plugins add flags and commands.
func cutPluginFlags(args []string) (named []string, trust bool, rest []string) {
	for i := 0; i < len(args); i++ {
		path, isNamed := strings.CutPrefix(args[i], "--"+pluginFlag+"=")
		switch arg := args[i]; {
		case arg == "--":
			return named, trust, append(rest, args[i:]...)
		case isNamed:
			named = append(named, path)
		case arg == "--"+pluginFlag && i+1 < len(args):
			named, i = append(named, args[i+1]), i+1
		case arg == "--"+trustFlag, arg == "--"+trustFlag+"=true":
			trust = true
		default:
			rest = append(rest, arg)
		}
	}
	return named, trust, rest
}
