package flags

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/growthbook/growthbook-golang"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/httpurl"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

const settingsKey = "featureFlags"

type settings struct {
	File           string                `json:"file"`
	APIHost        string                `json:"apiHost"`
	ClientKey      string                `json:"clientKey"`
	DecryptionKey  string                `json:"decryptionKey"`
	RefreshSeconds float64               `json:"refreshSeconds"`
	Attributes     growthbook.Attributes `json:"attributes"`
}

// readSettings lets a stronger file's source replace a weaker one's, of either kind.
func readSettings(setup events.Setup) (settings, error) {
	s, place := settings{RefreshSeconds: 60}, ""
	for _, layer := range setup.Settings[settingsKey] {
		file, host := s.File, s.APIHost
		s.File, s.APIHost, place = "", "", userjson.Place(layer, 0)
		if err := userjson.Decode(layer, &s); err != nil {
			return s, err
		}
		s.File, s.APIHost = strings.TrimSpace(s.File), strings.TrimRight(strings.TrimSpace(s.APIHost), "/")
		switch {
		case s.File == "" && s.APIHost == "":
			s.File, s.APIHost = file, host
		case s.File != "":
			s.File = pathname.Absolute(setup.UserHome, filepath.Dir(layer.File), s.File)
		}
	}
	s.ClientKey = strings.TrimSpace(s.ClientKey)
	if err := s.check(); err != nil {
		return s, fmt.Errorf("%s: %s: %w", place, settingsKey, err)
	}
	return s, nil
}

func (s settings) check() error {
	switch {
	case s.RefreshSeconds < 0:
		return errors.New(`"refreshSeconds" cannot be negative`)
	case s.File != "" && s.APIHost != "":
		return errors.New(`give "file" or "apiHost", not both`)
	case s.File == "" && (s.APIHost == "") != (s.ClientKey == ""):
		return errors.New(`a server needs both "apiHost" and "clientKey"`)
	case s.APIHost != "" && !httpurl.Valid(s.APIHost):
		return errors.New(`"apiHost" must start with https:// or http://`)
	}
	return nil
}
