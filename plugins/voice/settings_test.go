package voice

import (
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/events"
)

func TestEndpoints(t *testing.T) {
	for want, s := range map[string]settings{
		"https://api.openai.com/v1/audio/transcriptions": {},
		"http://a:1/v1/audio/transcriptions":             {URL: "http://a:1/"},
		"http://b/openai/v1/audio/transcriptions":        {URL: "http://b/openai/v1/audio/transcriptions"},
		"http://127.0.0.1:8080/inference":                {Type: "Whisper.cpp"},
	} {
		isOpenAI := strings.Contains(want, "openai.com")
		if err := s.complete(); err != nil || s.endpoint.String() != want || (s.APIKeyEnv != "") != isOpenAI {
			t.Errorf("%v, key %q, %v; want %s", s.endpoint, s.APIKeyEnv, err, want)
		}
	}
}

func TestLanguageOf(t *testing.T) {
	for locale, want := range map[string]string{"pt_BR.UTF-8": "pt", "de@euro": "de", "EN-us": "en", "nb_NO": "no", "C.UTF-8": "", "POSIX": "", "auto": "", "": ""} {
		if got := languageOf(locale); got != want {
			t.Errorf("%q gives %q, want %q", locale, got, want)
		}
	}
}

func TestOnlyALoopbackServerNeedsNoCredential(t *testing.T) {
	for address, needed := range map[string]bool{"http://127.0.0.1:1": false, "http://[::1]:1": false, "http://localhost": false, "https://localhost.invalid": true} {
		s := settings{URL: address, TokenEnv: "NOT_SET_ANYWHERE"}
		if err := s.complete(); err != nil {
			t.Fatal(err)
		}
		if _, err := s.credential(t.Context(), events.Setup{}); (err != nil) != needed {
			t.Errorf("%s: %v", address, err)
		}
	}
}
