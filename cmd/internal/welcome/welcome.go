// Package welcome asks what must be settled before the kernel reads its
// settings: whether to trust the project, and which model to use.
package welcome

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/cmd/internal/dialog"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

// ErrLeft means that the user left instead of answering.
var ErrLeft = errors.New("cancelled")

// otherServer is the choice for a provider that has no preset, and its name in the settings.
const otherServer = "custom"

// A Welcome is one start of verboo in a terminal.
type Welcome struct {
	Project   events.Project
	Manifests []events.Manifest
	// Program shows the dialogs.
	Program string
	// TrustOnce and Model are what the command line said.
	TrustOnce bool
	Model     string
}

// Run asks nothing unless it must.
func (w Welcome) Run() error {
	s, err := settings.Load(w.Project, w.Manifests, w.TrustOnce)
	if err != nil {
		return err
	}
	if s.WantsTrust {
		if err := w.askTrust(); err != nil {
			return err
		}
		if s, err = settings.Load(w.Project, w.Manifests, false); err != nil {
			return err
		}
	}
	if w.Model != "" || s.Model != "" || len(s.AllowedProviders) > 0 {
		return nil
	}
	catalog, err := providers.New(s.ModelSettings, os.Getenv, w.Project.Cwd)
	if err != nil {
		return err
	}
	if _, err := catalog.Resolve(""); err == nil {
		return nil
	}
	return w.askModel()
}

func (w Welcome) ask(d dialog.Dialog) (string, error) {
	answer, err := d.Show(w.Program)
	if err == nil && answer == "" {
		err = ErrLeft
	}
	return answer, err
}

func (w Welcome) askTrust() error {
	review, err := settings.NewReview(w.Project, w.Manifests)
	if err != nil {
		return err
	}
	answer, err := w.ask(dialog.Dialog{Title: "Trust this project?", Text: review.Text()})
	if answer != dialog.Yes {
		return err
	}
	return review.Trust()
}

func (w Welcome) askModel() error {
	d := dialog.Dialog{Text: "Welcome to verboo. No model is set up yet.", Title: "Which provider do you use?", Placeholder: "Type to search"}
	keys := map[string]string{}
	for _, p := range providers.Presets() {
		choice := dialog.Choice{Label: p.Name, Detail: "on this machine"}
		if keys[p.Name] = p.KeyEnv; p.KeyEnv != "" {
			choice.Detail = "with a key in " + p.KeyEnv
		}
		d.Choices = append(d.Choices, choice)
	}
	d.Choices = append(d.Choices, dialog.Choice{Label: otherServer, Detail: "any server that speaks OpenAI's Chat Completions"})
	provider, err := w.ask(d)
	if err != nil {
		return err
	}
	if key := keys[provider]; key != "" {
		return events.Errorf(events.CodeInvalid, "one step is left. Keys are read from the environment, and never stored.\nSet yours, here or in your shell's profile, and start again:\n\n    export %s=...\n    verboo\n", key)
	}

	var address string
	for problem := ""; provider == otherServer && !isAddress(address); problem = "The address must start with http:// or https://." {
		if address, err = w.ask(dialog.Dialog{Text: problem, Title: "What is the server's address?", Placeholder: "http://127.0.0.1:8000/v1"}); err != nil {
			return err
		}
	}
	file := filepath.Join(w.Project.Home, "settings.json")
	model, err := w.ask(dialog.Dialog{Text: "This is saved in " + file + ".", Title: "Which model?", Placeholder: "Its name on the server"})
	if err != nil {
		return err
	}
	if address != "" {
		if err := save(file, "providers."+provider, events.ProviderConfig{Type: "openai-chat", BaseURL: address}); err != nil {
			return err
		}
	}
	return save(file, "model", provider+"/"+strings.TrimPrefix(model, provider+"/"))
}

func isAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func save[T any](file, key string, value T) error {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return settings.Set(file, key, encoded)
}
