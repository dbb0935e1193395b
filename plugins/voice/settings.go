package voice

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	settingsKey = "voice"
	openAI      = "openai"
	whisperCpp  = "whisper.cpp"
	openAIURL   = "https://api.openai.com/v1"
)

type settings struct {
	Type     string `json:"type"`
	URL      string `json:"url"`
	Model    string `json:"model"`
	Language string `json:"language"`
	Key      string `json:"key"`
	// Commands are run by sh.
	Recorder     string `json:"recorder"`
	TokenCommand string `json:"tokenCommand"`
	TokenEnv     string `json:"tokenEnv"`
	APIKeyEnv    string `json:"apiKeyEnv"`

	endpoint *url.URL
}

func readSettings(setup events.Setup) (s settings, err error) {
	if err := sdk.DecodeSettings(setup, settingsKey, &s); err != nil {
		return s, err
	}
	for _, text := range []*string{&s.Type, &s.URL, &s.Model, &s.Language, &s.Key, &s.Recorder, &s.TokenCommand, &s.TokenEnv, &s.APIKeyEnv} {
		*text = strings.TrimSpace(*text)
	}
	if err := s.complete(); err != nil {
		layers := setup.Settings[settingsKey]
		return s, fmt.Errorf("%s: %s: %w", userjson.Place(layers[len(layers)-1], 0), settingsKey, err)
	}
	return s, nil
}

// complete fills in the defaults, and checks the rest.
func (s *settings) complete() (err error) {
	s.Type, s.Model, s.Key = cmp.Or(strings.ToLower(s.Type), openAI), cmp.Or(s.Model, "whisper-1"), cmp.Or(s.Key, "ctrl+space")
	s.TokenEnv = cmp.Or(s.TokenEnv, "VERBOO_VOICE_TOKEN")
	route := "/audio/transcriptions"
	switch s.Type {
	case openAI:
		s.URL = cmp.Or(s.URL, openAIURL)
	case whisperCpp:
		s.URL, route = cmp.Or(s.URL, "http://127.0.0.1:8080"), "/inference"
	default:
		return fmt.Errorf(`"type" must be %q or %q`, openAI, whisperCpp)
	}
	if s.endpoint, err = url.Parse(s.URL); err != nil || !httpurl.Valid(s.URL) {
		return fmt.Errorf(`"url" must start with https:// or http://, unlike %q`, s.URL)
	}
	path := strings.TrimRight(s.endpoint.Path, "/")
	if path == "" && s.Type == openAI {
		path = "/v1"
	}
	s.endpoint.Path = strings.TrimSuffix(path, route) + route
	if s.endpoint.Host == "api.openai.com" { // no other server is handed OpenAI's key unasked
		s.APIKeyEnv = cmp.Or(s.APIKeyEnv, "OPENAI_API_KEY")
	}
	if s.Language != "" && !strings.EqualFold(s.Language, "auto") && languageOf(s.Language) == "" {
		return fmt.Errorf(`"language" must be "auto" or a code such as "pt", unlike %q`, s.Language)
	}
	return nil
}

func (s settings) isLoopback() bool {
	host := s.endpoint.Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// language returns "" if the server is to detect it.
func (s settings) language() string {
	return languageOf(cmp.Or(s.Language, os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG")))
}

// languageOf returns the language of a locale such as pt_BR.UTF-8, or "" for C and POSIX.
func languageOf(locale string) string {
	code := strings.ToLower(locale[:strings.IndexAny(locale+".", "_-.@")])
	switch {
	case len(code) < 2 || len(code) > 3:
		return ""
	case code == "nb": // Whisper knows Bokmål as Norwegian
		return "no"
	}
	return code
}
