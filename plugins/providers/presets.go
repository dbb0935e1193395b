package providers

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Provider types.
const (
	typeAnthropic = "anthropic"
	typeResponses = "openai"
	typeChat      = "openai-chat"
	typeReplay    = "replay"
)

// A preset is a provider that needs no settings.
type preset struct {
	name, kind, url string
	keyEnv, urlEnv  string
	small, large    string // the models of the fast and the good tier
	local           bool   // needs no key, and costs nothing
}

// presets are in the order in which their keys choose the default model.
var presets = [...]preset{
	{name: "anthropic", kind: typeAnthropic, url: "https://api.anthropic.com", keyEnv: "ANTHROPIC_API_KEY", urlEnv: "ANTHROPIC_BASE_URL",
		small: "claude-haiku-4-5", large: "claude-sonnet-5"},
	{name: "openai", kind: typeResponses, url: "https://api.openai.com/v1", keyEnv: "OPENAI_API_KEY", urlEnv: "OPENAI_BASE_URL",
		small: "gpt-5.6-luna", large: "gpt-5.6-sol"},
	{name: "openrouter", kind: typeChat, url: "https://openrouter.ai/api/v1", keyEnv: "OPENROUTER_API_KEY",
		small: "anthropic/claude-haiku-4.5", large: "anthropic/claude-sonnet-5"},
	{name: "gemini", kind: typeChat, url: "https://generativelanguage.googleapis.com/v1beta/openai", keyEnv: "GEMINI_API_KEY",
		small: "gemini-3-flash-preview", large: "gemini-3.1-pro-preview-customtools"},
	{name: "deepseek", kind: typeChat, url: "https://api.deepseek.com/v1", keyEnv: "DEEPSEEK_API_KEY",
		small: "deepseek-v4-flash", large: "deepseek-v4-pro"},
	{name: "groq", kind: typeChat, url: "https://api.groq.com/openai/v1", keyEnv: "GROQ_API_KEY",
		small: "qwen/qwen3-32b", large: "moonshotai/kimi-k2-instruct-0905"},
	{name: "ollama", kind: typeChat, url: "http://127.0.0.1:11434/v1", urlEnv: "OLLAMA_HOST", local: true},
	{name: "llamacpp", kind: typeChat, url: "http://127.0.0.1:8080/v1", keyEnv: "LLAMA_API_KEY", local: true},
	{name: "replay", kind: typeReplay, local: true},
}

// A Preset is a provider that a new user can choose.
type Preset struct {
	Name   string
	KeyEnv string // empty if it runs on this machine
}

// Presets lists them, hosted ones first.
func Presets() []Preset {
	var all []Preset
	for _, p := range presets {
		if !p.local {
			all = append(all, Preset{p.name, p.keyEnv})
		} else if p.url != "" {
			all = append(all, Preset{Name: p.name})
		}
	}
	return all
}

// expand turns an alias, or the bare id of a Claude model, into provider/id.
func expand(name string) string {
	switch alias := strings.ToLower(name); {
	case alias == "sonnet", alias == "opus", alias == "fable":
		return "anthropic/claude-" + alias + "-5"
	case alias == "haiku":
		return "anthropic/claude-haiku-4-5"
	case strings.HasPrefix(name, "claude-") && !strings.Contains(name, "/"):
		return "anthropic/" + name
	}
	return name
}

// ollamaURL reads OLLAMA_HOST as Ollama does: the scheme and port are optional.
func ollamaURL(host string) string {
	if !strings.Contains(host, "://") {
		u := url.URL{Host: strings.TrimRight(host, "/")}
		host = "http://" + net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "11434"))
	}
	return serverRoot(host) + "/v1"
}

// serverRoot is where a local server has its own API, beside the compatible one.
func serverRoot(baseURL string) string {
	return strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1")
}
