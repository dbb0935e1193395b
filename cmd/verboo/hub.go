package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/queue"
)

// hubFlags adds the flags that name a hub to a command and those below it, and
// returns the values of those that are given.
func hubFlags(c *cobra.Command) map[string]string {
	given := map[string]string{}
	for _, flag := range queue.HubFlags() {
		c.PersistentFlags().Func(flag.Name, flag.Usage, func(value string) error { given[flag.Name] = value; return nil })
	}
	return given
}

func (a *app) hub(flags map[string]string) (queue.Hub, error) {
	s, err := a.settings(false)
	if err != nil {
		return queue.Hub{}, err
	}
	claim := events.Manifest{Settings: []events.SettingKey{{Key: queue.HubKey, NeedsTrust: true}}}
	return queue.HubOf(events.Setup{Project: a.project, Settings: s.For(claim), Flags: flags})
}

// dial connects to the hub if --hub is given, and else to the project's server.
func (a *app) dial(ctx context.Context, flags map[string]string) (*queue.Store, error) {
	switch _, onHub := flags["hub"]; {
	case a.projectErr != nil:
		return nil, a.projectErr
	case !onHub && len(flags) > 0:
		return nil, usage("a hub's credentials need --hub")
	case !onHub:
		return queue.DirOf(a.project).Dial(ctx)
	}
	hub, err := a.hub(flags)
	if err != nil {
		return nil, err
	}
	return hub.Dial(ctx)
}

// remoteOf makes a remote that is a folder absolute, as git does for a clone's origin.
func (a *app) remoteOf(repo string) string {
	if _, err := os.Stat(repo); err == nil && !filepath.IsAbs(repo) {
		return filepath.Join(a.project.Cwd, repo)
	}
	return repo
}
