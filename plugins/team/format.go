package team

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A format is the shape of a webhook's body.
type format string

const (
	jsonFormat    format = "json"
	slackFormat   format = "slack"
	discordFormat format = "discord"
)

const (
	slackLimit   = 4000 // longer text is split into several messages
	discordLimit = 2000 // longer content is refused

	discordSuppressEmbeds = 1 << 2
)

type slackBody struct {
	Text        string `json:"text"`
	Mrkdwn      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

type discordBody struct {
	Content         string `json:"content"`
	Flags           int    `json:"flags"`
	AllowedMentions struct {
		Parse []string `json:"parse"`
	} `json:"allowed_mentions"`
}

// body encodes m. In a chat it is plain text, which pings nobody and makes the
// service fetch no link.
func (f format) body(m message) []byte {
	switch f {
	case slackFormat:
		return sdk.JSON(slackBody{Text: chatText(m, slackLimit, escapeSlack)})
	case discordFormat:
		body := discordBody{Content: chatText(m, discordLimit, escapeDiscord), Flags: discordSuppressEmbeds}
		body.AllowedMentions.Parse = []string{}
		return sdk.JSON(body)
	default:
		return sdk.JSON(m)
	}
}

func escapeSlack(r rune) string {
	switch r {
	case '&':
		return "&amp;"
	case '<':
		return "&lt;"
	case '>':
		return "&gt;"
	}
	return string(r)
}

func escapeDiscord(r rune) string {
	if strings.ContainsRune("\\*_~`|<>[]#", r) {
		return `\` + string(r)
	}
	return string(r)
}

// chatText escapes m, and cuts it to limit UTF-16 units. It cuts the middle,
// since the end of an error says most, and never the id.
func chatText(m message, limit int, escape func(rune) string) string {
	text := defuse(printable(m.text()))
	footer := "\n(verboo message " + m.ID + ")"
	limit -= len(footer)

	var pieces []string
	for _, r := range text {
		pieces = append(pieces, escape(r))
	}
	if fitting(slices.All(pieces), limit) < len(pieces) {
		const gap = "\n...\n"
		half := (limit - len(gap)) / 2
		head, tail := fitting(slices.All(pieces), half), fitting(slices.Backward(pieces), half)
		pieces = slices.Replace(pieces, head, len(pieces)-tail, gap)
	}
	return strings.Join(pieces, "") + footer
}

// fitting counts the first pieces that together take at most limit units.
func fitting(pieces iter.Seq2[int, string], limit int) (n int) {
	for _, piece := range pieces {
		for _, r := range piece {
			limit -= utf16.RuneLen(r)
		}
		if limit < 0 {
			break
		}
		n++
	}
	return n
}

// defuse puts a space of no width into the mentions that ping a whole channel.
// Other services that accept Slack's format act on them even in plain text.
func defuse(text string) string {
	return regexp.MustCompile(`(?i)@(channel|here|everyone|all)`).ReplaceAllString(text, "@\u200b$1")
}

// printable is for text that may quote a command's output, colours and all.
func printable(text string) string { return prose.Printable(prose.StripEscapes(text)) }
