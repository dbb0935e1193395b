package chain

import (
	"encoding/json"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/wire"
)

// The most that one value may add to a line, and to a message.
const (
	lineBytes  = 200
	valueBytes = 4000
)

// Fill replaces a template's placeholders in one pass, so that a placeholder in
// a value stays text. Unknown placeholders stay too.
func Fill(template string, r *Rule, e *events.Event) string {
	var payload string
	if strings.Contains(template, "${PAYLOAD_JSON}") {
		payload = payloadOf(e)
	}
	return strings.NewReplacer(
		"${EVENT_NAME}", string(e.Name),
		"${OUTCOME}", string(OutcomeOf(e)),
		"${RULE_ID}", r.ID,
		"${TASK_ID}", e.TaskID,
		"${TASK_SUBJECT}", clip.Ends(e.TaskSubject, lineBytes),
		"${TASK_DESCRIPTION}", clip.Ends(e.TaskDescription, valueBytes),
		"${ERROR}", clip.Ends(errorOf(e), valueBytes),
		"${PAYLOAD_JSON}", payload,
	).Replace(template)
}

// template reads a string that Fill will be given.
func (n node) template() string {
	text := n.text()
	for _, rest := range strings.Split(Fill(text, &Rule{}, &events.Event{}), "${")[1:] {
		if name, _, closed := strings.Cut(rest, "}"); closed {
			n.warn("${%s} is no placeholder, and stays as it is", name)
		}
	}
	return text
}

// payloadOf returns an event as valid JSON of bounded size, by shortening its long values.
func payloadOf(e *events.Event) string {
	brief := *e
	brief.Images, brief.Message, brief.System, brief.Rewrite, brief.Spec, brief.OwedTo = nil, nil, nil, nil, nil, nil
	data, _ := wire.Marshal(&brief) // it was decoded from JSON
	var fields map[string]any
	_ = json.Unmarshal(data, &fields)
	for limit := valueBytes; len(data) > 2*valueBytes && limit > 0; limit /= 2 {
		for name, value := range fields {
			fields[name] = shorten(value, limit)
		}
		data, _ = wire.Marshal(fields)
	}
	return string(data)
}

// shorten clips a string, or the strings in an object. Any other value that is
// too large becomes its clipped JSON.
func shorten(value any, limit int) any {
	switch v := value.(type) {
	case string:
		return clip.Ends(v, limit)
	case map[string]any:
		for name, member := range v {
			v[name] = shorten(member, limit/2)
		}
	}
	if data, _ := wire.Marshal(value); len(data) > 2*limit+lineBytes {
		return clip.Ends(string(data), limit)
	}
	return value
}
