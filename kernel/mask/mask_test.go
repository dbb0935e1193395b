package mask_test

import (
	"testing"

	"github.com/verboo-kernel/verboo/kernel/mask"
)

func TestOnlyStandInsAreSpared(t *testing.T) {
	for value, spared := range map[string]bool{
		"ollama": true, "not-needed": true, "NOT_NEEDED": true, "sk-no-key-required": true, "placeholder": true, "<your API key here>": true,
		"not-needed-7f3a": false, "not-needed-1": false, "correct-horse-battery": false, "0123456789": false, "sk-abcdefghij": false, "!@#$%^&*()": false,
	} {
		var m mask.Mask
		m.Add(value)
		if got := m.Text(value); (got == value) != spared {
			t.Errorf("%q became %q", value, got)
		}
	}
}
