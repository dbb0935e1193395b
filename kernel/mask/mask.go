// Package mask keeps known secrets out of what the kernel stores and publishes.
package mask

import (
	"bytes"
	"slices"
	"sync"

	"github.com/verboo-kernel/verboo/internal/wire"
)

// Placeholder stands where a secret was.
const Placeholder = "[secret]"

// A Mask is a set of secrets. The zero value is empty and ready for use.
type Mask struct {
	mu      sync.RWMutex
	secrets [][]byte // longest first, as one may hold another
}

// Add makes secrets known. It passes over a dummy value.
func (m *Mask) Add(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		quoted, err := wire.Marshal(secret)
		if err != nil || isDummy(secret) {
			continue
		}
		m.secrets = append(m.secrets, []byte(secret), quoted[1:len(quoted)-1])
	}
	slices.SortFunc(m.secrets, func(a, b []byte) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return bytes.Compare(a, b)
	})
	m.secrets = slices.CompactFunc(m.secrets, bytes.Equal)
}

// Bytes masks plain text or JSON, and reports whether it found a secret.
func (m *Mask) Bytes(data []byte) (masked []byte, found bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, secret := range m.secrets {
		if bytes.Contains(data, secret) {
			data, found = bytes.ReplaceAll(data, secret, []byte(Placeholder)), true
		}
	}
	return data, found
}

// Text masks a string.
func (m *Mask) Text(text string) string {
	if masked, found := m.Bytes([]byte(text)); found {
		return string(masked)
	}
	return text
}

// Encode masks v in place and returns its JSON.
func Encode[T any](m *Mask, v *T) ([]byte, error) {
	data, err := wire.Marshal(v)
	if err != nil {
		return nil, err
	}
	data, found := m.Bytes(data)
	if found {
		var masked T
		err = wire.Unmarshal(data, &masked)
		*v = masked
	}
	return data, err
}
