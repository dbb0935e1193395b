// Package userid tells who the user is, for whatever must stay the same for one
// person and differ between people.
package userid

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/usertext"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// Key is the setting that a plugin must claim to use this package.
const Key = "userId"

// Configured returns the id that the settings give, or "".
func Configured(setup events.Setup) (string, error) {
	var id string
	err := sdk.DecodeSettings(setup, Key, &id)
	return strings.TrimSpace(id), err
}

// Get returns the configured id, or else a random one that is stored on first use.
func Get(setup events.Setup) (string, error) {
	id, err := Configured(setup)
	if id != "" || err != nil {
		return id, err
	}
	err = sharedfile.Update(filepath.Join(setup.Home, "user-id"), func(stored []byte) ([]byte, error) {
		text, err := usertext.Decode(bytes.NewReader(stored))
		if id = strings.TrimSpace(text); id != "" || err != nil {
			return nil, err
		}
		id = uuid.NewString()
		return []byte(id + "\n"), nil
	})
	if err != nil {
		return "", fmt.Errorf("store a user id: %w", err)
	}
	return id, nil
}
