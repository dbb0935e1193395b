package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/verboo-kernel/verboo/kernel/settings"
)

func (a *app) trustCommand() *cobra.Command {
	var show, revoke bool
	c := &cobra.Command{
		Use: "trust", Short: "Let this project's settings run programs and widen permissions", Args: exactly(0),
		Long: "Show this project's settings files, or what changed in them, and trust them as they are now.",
		RunE: func(*cobra.Command, []string) error {
			if a.projectErr != nil {
				return a.projectErr
			}
			if revoke {
				if err := settings.Revoke(a.project); err != nil {
					return err
				}
				fmt.Printf("%s is no longer trusted.\n", a.project.Root)
				return nil
			}
			review, err := settings.NewReview(a.project, a.manifests())
			if err != nil {
				return err
			}
			fmt.Println(review.Text())
			if show {
				return nil
			}
			if err := review.Trust(); err != nil {
				return err
			}
			fmt.Printf("%s is trusted, until these files change.\n", a.project.Root)
			return nil
		},
	}
	c.Flags().BoolVar(&show, "show", false, "only show what would be trusted")
	c.Flags().BoolVar(&revoke, "revoke", false, "end the trust")
	return c
}
