package flags

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// readFile returns a file in the shape of a server's answer. It may also hold
// just the features, and a feature may be just its value.
func readFile(path string) ([]byte, error) {
	text, err := usertext.ReadRaw(path)
	if err != nil {
		return nil, err
	} else if text == "" { // as it is for a moment while an editor saves
		return nil, errors.New("it is empty")
	}
	file, err := userjson.Parse(path, text)
	if err != nil {
		return nil, err
	}
	var top, features map[string]json.RawMessage
	if err := userjson.Decode(file, &top); err != nil || top["encryptedFeatures"] != nil {
		return file.Value, err
	}
	if top["features"] == nil {
		top = map[string]json.RawMessage{"features": file.Value}
	}
	if json.Unmarshal(top["features"], &features) != nil {
		return nil, errors.New(`"features" must be an object`)
	}
	for name, feature := range features {
		var keys map[string]json.RawMessage
		if feature[0] != '{' {
			features[name] = fmt.Appendf(nil, `{"defaultValue":%s}`, feature)
		} else if json.Unmarshal(feature, &keys) == nil && len(keys) > 0 && keys["defaultValue"] == nil && keys["rules"] == nil {
			return nil, fmt.Errorf(`%q has neither "defaultValue" nor "rules"`, name)
		}
	}
	if top["features"], err = json.Marshal(features); err != nil {
		return nil, err
	}
	return json.Marshal(top)
}
