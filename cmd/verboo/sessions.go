package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/cmd/verboo/internal/console"
	"github.com/verboo-kernel/verboo/cmd/verboo/internal/headless"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/kernel/journal"
)

func (a *app) store() journal.Store { return journal.StoreOf(a.project) }

func (a *app) sessionsCommand() *cobra.Command {
	var asJSON bool
	var days int
	list := func(*cobra.Command, []string) error { return a.listSessions(asJSON) }
	withSession := func(use, short string, run func(id string) error) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: exactly(1), ValidArgsFunction: a.completeSessions,
			RunE: func(_ *cobra.Command, args []string) error {
				id, err := a.store().Find(args[0])
				if err != nil {
					return err
				}
				return run(id)
			},
		}
	}
	prune := &cobra.Command{
		Use: "prune", Short: "Delete the sessions that have not been used for a while", Args: exactly(0),
		RunE: func(c *cobra.Command, _ []string) error {
			if !c.Flags().Changed("days") {
				s, err := a.settings(false)
				if err != nil {
					return err
				}
				if days = s.KeepSessionDays; days == 0 {
					return usage("sessions.keepDays is 0, which keeps sessions for ever; give --days")
				}
			}
			if days < 0 {
				return usage("--days cannot be negative")
			}
			deleted, err := a.store().Prune(time.Now().AddDate(0, 0, -days))
			fmt.Printf("Deleted %s.\n", prose.Count(deleted, "session"))
			return err
		},
	}
	prune.Flags().IntVar(&days, "days", 0, "keep those used in the last so many days (default: the setting sessions.keepDays)")
	c := &cobra.Command{
		Use: "sessions", Short: "List, show, delete and prune this project's sessions", Args: exactly(0), RunE: list,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.projectErr },
	}
	c.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	c.AddCommand(
		&cobra.Command{Use: "list", Short: "List the sessions, newest first", Args: exactly(0), RunE: list},
		withSession("show ID", "Print a session's conversation", func(id string) error { return a.showSession(id, asJSON) }),
		withSession("delete ID", "Delete a session", func(id string) error { return a.store().Delete(id) }),
		prune,
	)
	return c
}

func (a *app) listSessions(asJSON bool) error {
	sessions, err := a.store().List()
	switch {
	case err != nil:
		return err
	case asJSON:
		return console.PrintJSON(sessions)
	case len(sessions) == 0:
		console.Say("this project has no sessions")
		return nil
	}
	rows := []string{"ID\tUPDATED\tSIZE\tSUBJECT"}
	for _, s := range sessions {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d KB\t%s", s.ID, s.Updated.Format("2006-01-02 15:04"), s.Bytes>>10+1, clip.Line(s.Subject, 70)))
	}
	console.Print(prose.Table(rows))
	return nil
}

func (a *app) showSession(id string, asJSON bool) (failed error) {
	_, err := journal.Read(a.store().Path(id, events.MainAgent), 0, func(e *events.Event) bool {
		if asJSON {
			failed = console.PrintJSON(e)
		} else {
			console.Print(headless.Transcribe(e))
		}
		return failed == nil
	})
	return cmp.Or(err, failed)
}

func (a *app) completeSessions(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	sessions, _ := a.store().List() // nothing to complete is all that can be said here
	for _, s := range sessions {
		ids = append(ids, cobra.CompletionWithDesc(s.ID, clip.Line(s.Subject, 60)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
