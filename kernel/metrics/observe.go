package metrics

import (
	"cmp"

	"github.com/verboo-kernel/verboo/events"
)

// Kinds of agent.
const (
	mainAgent = "main"
	worker    = "worker"
	standIn   = "stand_in"
)

const (
	maxNames = 256
	// other stands for any label value that is unknown, or one too many.
	other = "other"
)

// A vocabulary holds the names that may be label values.
type vocabulary map[string]bool

// admit is label for a name that is known to be real.
func (v vocabulary) admit(name string) string {
	if len(v) < maxNames && name != "" {
		v[name] = true
	}
	return v.label(name)
}

func (v vocabulary) label(name string) string {
	if v[name] {
		return name
	}
	return other
}

// Observe counts an event that the kernel publishes. It calls nothing of the kernel's.
//
// A model can make up the name of a tool, or of a model for its worker. So a tool
// becomes a label once it was offered or has run, and a model once the user chose
// it or it has replied.
func (m *Metrics) Observe(e *events.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch e.Name {
	case events.SessionStart, events.SettingChanged:
		m.models.admit(e.Model)
	case events.PromptSet:
		if e.System != nil {
			for _, tool := range e.System.Tools {
				m.tools.admit(tool.Name)
			}
		}
	case events.PostToolUse:
		m.toolRan(m.tools.admit(e.ToolName), events.Success, e)
	case events.PostToolUseFailure:
		m.toolRan(m.tools.label(e.ToolName), cmp.Or(e.Outcome, events.Failed), e)
	case events.ToolRefused:
		m.toolCalls.WithLabelValues(m.tools.label(e.ToolName), "refused").Inc()
	case events.ModelReplied:
		model := m.models.admit(e.Model)
		m.spent(model, e.Usage)
		if e.Key != "" { // only spending: the request failed, or was made elsewhere
			break
		}
		m.modelRequests.WithLabelValues(model, string(events.Success)).Inc()
		m.modelSeconds.WithLabelValues(model).Observe(e.DurationMs / 1000)
		if e.FirstTokenMs > 0 {
			m.firstTokenSeconds.WithLabelValues(model).Observe(e.FirstTokenMs / 1000)
		}
	case events.ModelFailed:
		m.modelRequests.WithLabelValues(m.models.label(e.Model), cmp.Or(string(e.ErrorCode), string(events.Failed))).Inc()
	case events.TaskStarted:
		m.running[e.Ref] = true
		m.runningAgents.Set(float64(len(m.running)))
	case events.TaskCompleted:
		delete(m.running, e.Ref)
		m.runningAgents.Set(float64(len(m.running)))
		m.tasks.WithLabelValues(kindOf(e.Scope), string(e.Outcome)).Inc()
	}
}

func (m *Metrics) toolRan(tool string, outcome events.Outcome, e *events.Event) {
	m.toolCalls.WithLabelValues(tool, string(outcome)).Inc()
	if outcome != events.Unknown { // how long an interrupted call ran is unknown too
		m.toolSeconds.WithLabelValues(tool).Observe(e.DurationMs / 1000)
	}
}

// spent passes over a negative count, which a provider may send and a counter refuses.
func (m *Metrics) spent(model string, u events.Usage) {
	add := func(kind string, tokens int) { m.tokens.WithLabelValues(model, kind).Add(float64(max(tokens, 0))) }
	add("input", u.InputTokens)
	add("output", u.OutputTokens)
	add("cache_read", u.CacheReadTokens)
	add("cache_write", u.CacheWriteTokens)
	m.cost.WithLabelValues(model).Add(max(u.CostUSD, 0))
}

func kindOf(s events.Scope) string {
	switch {
	case s.StandsFor != "":
		return standIn
	case s.Depth > 0:
		return worker
	default:
		return mainAgent
	}
}
