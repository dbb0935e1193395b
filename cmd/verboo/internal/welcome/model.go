package welcome

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/verboo-kernel/verboo/cmd/internal/dialog"
	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/wire"
	"github.com/verboo-kernel/verboo/kernel/settings"
	"github.com/verboo-kernel/verboo/plugins/providers"
)

// otherServer is the choice for a provider that has no preset, and its name in the settings.
const otherServer = "custom"

const keyAdvice = `one step is left. Keys are read from the environment, and never stored.
Set yours, here or in your shell's profile, and start again:

    export %s=...
    verboo
`

// setUpModel asks until a server answers, and saves nothing before that.
func (w Welcome) setUpModel(ctx context.Context, s events.ModelSettings) error {
	for preface := "Welcome to verboo. No model is set up yet."; ; {
		provider, err := w.askProvider(ctx, preface)
		if err != nil {
			return err
		}
		server := events.ProviderConfig{Type: "openai-chat"}
		if provider == otherServer {
			if server.BaseURL, err = w.askAddress(ctx); err != nil {
				return err
			}
		}
		served, err := w.served(ctx, s, provider, server)
		if err != nil {
			preface = "That server cannot be reached: " + err.Error() + ". Start it, or choose another."
			continue
		}
		file := filepath.Join(w.Project.Home, "settings.json")
		model, err := w.askModel(ctx, served, file)
		if err == nil && provider == otherServer {
			err = save(file, "providers."+provider, server)
		}
		if err != nil {
			return err
		}
		return save(file, "model", provider+"/"+strings.TrimPrefix(model, provider+"/"))
	}
}

// askProvider returns one that needs no key. For any other, the error says what to do.
func (w Welcome) askProvider(ctx context.Context, preface string) (string, error) {
	d := dialog.Dialog{Text: preface, Title: "Which provider do you use?", Placeholder: "Type to search"}
	keys := map[string]string{}
	for _, p := range providers.Presets() {
		choice := dialog.Choice{Label: p.Name, Detail: "on this machine"}
		keys[p.Name] = p.KeyEnv
		if p.KeyEnv != "" {
			choice.Detail = "with a key in " + p.KeyEnv
		}
		d.Choices = append(d.Choices, choice)
	}
	d.Choices = append(d.Choices, dialog.Choice{Label: otherServer, Detail: "any server that speaks OpenAI's Chat Completions"})
	provider, err := w.ask(ctx, d)
	if key := keys[provider]; key != "" {
		return "", events.Errorf(events.CodeInvalid, keyAdvice, key)
	}
	return provider, err
}

func (w Welcome) askAddress(ctx context.Context) (string, error) {
	for problem := ""; ; problem = "The address must start with http:// or https://." {
		address, err := w.ask(ctx, dialog.Dialog{Text: problem, Title: "What is the server's address?", Placeholder: "http://127.0.0.1:8000/v1"})
		if err != nil || httpurl.Valid(address) {
			return address, err
		}
	}
}

func (w Welcome) served(ctx context.Context, s events.ModelSettings, provider string, server events.ProviderConfig) ([]string, error) {
	if provider == otherServer {
		s = events.ModelSettings{Providers: map[string]events.ProviderConfig{provider: server}}
	}
	catalog, err := providers.New(s, w.Getenv, w.Project.Cwd)
	if err != nil {
		return nil, err
	}
	return catalog.Served(ctx, provider)
}

func (w Welcome) askModel(ctx context.Context, served []string, file string) (string, error) {
	d := dialog.Dialog{Text: "This is saved in " + file + ".", Title: "Which model?", Placeholder: "Its name on the server"}
	for _, id := range served {
		d.Choices = append(d.Choices, dialog.Choice{Label: id})
	}
	return w.ask(ctx, d)
}

func save[T any](file, key string, value T) error {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return settings.Set(file, key, encoded)
}
