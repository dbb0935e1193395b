package settings

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/verboo-kernel/verboo/internal/sharedfile"
	"github.com/verboo-kernel/verboo/internal/userjson"
)

// Set changes one key of a settings file, under its lock, and leaves the rest as
// it was written. Dots in key lead into objects, which are made if need be, as
// the file is. A file that cannot be read is left alone.
func Set(file, key string, value json.RawMessage) error {
	err := sharedfile.Update(file, func(old []byte) ([]byte, error) {
		changed, _, err := userjson.Patch(old, strings.Split(key, "."), value)
		return changed, err
	})
	if err != nil {
		return fmt.Errorf("set %q in %s: %w", key, file, err)
	}
	return nil
}
