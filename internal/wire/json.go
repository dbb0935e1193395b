package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/go-json-experiment/json/v1"
)

// options read the contract's tags as encoding/json does, at several times its speed.
var options = json.JoinOptions(
	v1.OmitEmptyWithLegacySemantics(true),
	json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
)

// Marshal encodes a payload for the bus or a journal, on one line.
func Marshal[T any](v T) ([]byte, error) { return json.Marshal(v, options) }

// Unmarshal decodes a payload.
func Unmarshal[T any](data []byte, v *T) error { return json.Unmarshal(data, v, options) }
