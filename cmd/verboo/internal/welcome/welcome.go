// Package welcome asks what must be settled before the kernel reads its
// settings: whether to trust the project, and which model to use.
package welcome

import (
	"context"
	"errors"

	"github.com/verboo-kernel/verboo/cmd/internal/dialog"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

// ErrLeft means that the user left instead of answering.
var ErrLeft = errors.New("cancelled")

// A Welcome is one start of verboo in a terminal.
type Welcome struct {
	Project   events.Project
	Manifests []events.Manifest
	// Program shows the dialogs.
	Program string
	// Getenv also knows the keys that have been taken out of the environment.
	Getenv func(string) string
	// TrustOnce and Model are what the command line said.
	TrustOnce bool
	Model     string
}

// Run asks nothing unless it must.
func (w Welcome) Run(ctx context.Context) error {
	s, err := settings.Load(w.Project, w.Manifests, w.TrustOnce)
	if err != nil {
		return err
	}
	if s.WantsTrust {
		if err := w.askTrust(ctx); err != nil {
			return err
		}
		if s, err = settings.Load(w.Project, w.Manifests, false); err != nil {
			return err
		}
	}
	if w.Model != "" || s.Model != "" || len(s.AllowedProviders) > 0 {
		return nil
	}
	catalog, err := providers.New(s.ModelSettings, w.Getenv, w.Project.Cwd)
	if err != nil {
		return err
	}
	if _, err := catalog.Resolve(""); err == nil {
		return nil
	}
	return w.setUpModel(ctx, s.ModelSettings)
}

func (w Welcome) ask(ctx context.Context, d dialog.Dialog) (string, error) {
	answer, err := d.Show(ctx, w.Program)
	if err == nil && answer == "" {
		err = ErrLeft
	}
	return answer, err
}

func (w Welcome) askTrust(ctx context.Context) error {
	review, err := settings.NewReview(w.Project, w.Manifests)
	if err != nil {
		return err
	}
	answer, err := w.ask(ctx, dialog.Dialog{Title: "Trust this project?", Text: review.Text()})
	if answer != dialog.Yes {
		return err
	}
	return review.Trust()
}
