package skills

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const placeholder = `\$ARGUMENTS\[\d+\]|\$ARGUMENTS\b|\$\d+\b|\$\{(?:ARGUMENTS|\d+|CLAUDE_SKILL_DIR|CLAUDE_SESSION_ID)\}`

var (
	placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + placeholder + `)`) })
	// One pass finds both, so that neither arguments nor output are expanded again.
	expansions = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?:^|\\s)!`[^`\n]+`|" + placeholder) })
)

// A use is one invocation of a definition.
type use struct {
	host   *sdk.Host
	scope  events.Scope
	text   string // the arguments, as typed
	byUser bool
}

// An expansion is a definition's body being filled in.
type expansion struct {
	*definition
	use
	args     []string
	usedArgs bool
}

// task returns the work that a use of d stands for.
func (d *definition) task(ctx context.Context, u use) (events.Task, error) {
	u.text = strings.TrimSpace(u.text)
	x := &expansion{definition: d, use: u, args: split(u.text)}
	var failure error
	prompt := expansions().ReplaceAllStringFunc(d.body, func(match string) string {
		space, command, isCommand := strings.Cut(match, "!`")
		if !isCommand {
			if _, text, ok := x.value(match); ok {
				return text
			}
			return match
		}
		var output string
		if failure == nil {
			output, failure = x.run(ctx, strings.TrimSuffix(command, "`"))
		}
		return space + output
	})
	if u.text != "" && !x.usedArgs {
		prompt += "\n\nARGUMENTS: " + u.text
	}
	if d.skill {
		prompt = fmt.Sprintf("Follow the skill %s. Its files are in %s.\n\n%s", d.name, filepath.Dir(d.path), prompt)
	}
	subject, _, _ := strings.Cut(strings.TrimSpace("/"+d.name+" "+u.text), "\n")
	task := events.Task{Prompt: cmp.Or(strings.TrimSpace(prompt), subject), Subject: subject, Model: d.model}
	if u.byUser && len(d.allowed) > 0 {
		task.Role = &events.Role{Allow: d.allowed}
	}
	return task, failure
}

// value returns what a placeholder stands for, as words and as text. A number
// with no argument is none, since it may be a price or belong to a script.
func (x *expansion) value(placeholder string) (words []string, text string, ok bool) {
	switch name := strings.Trim(placeholder, "${}"); name {
	case "CLAUDE_SKILL_DIR":
		text = filepath.Dir(x.path)
	case "CLAUDE_SESSION_ID":
		text = x.scope.SessionID
	case "ARGUMENTS":
		x.usedArgs = true
		return x.args, x.text, true
	default:
		number, indexed := strings.CutPrefix(name, "ARGUMENTS[")
		i, _ := strconv.Atoi(strings.TrimSuffix(number, "]")) // too large is as good as missing
		if !indexed {
			i -= x.first
		}
		if i < 0 || i >= len(x.args) {
			return nil, "", indexed
		}
		x.usedArgs, text = true, x.args[i]
	}
	return []string{text}, text, true
}

// run returns a command's output. It needs no approval if the user both trusts
// the file and typed its name.
func (x *expansion) run(ctx context.Context, command string) (string, error) {
	filled, err := x.fill(command)
	if err != nil {
		return "", fmt.Errorf("%s: !`%s`: %w", x.path, command, err)
	}
	input := sdk.JSON(map[string]string{"command": filled})
	result, err := x.host.Call(ctx, events.CallRequest{Ref: x.scope.Ref, Name: "Bash", Input: input, Approved: x.byUser && x.trusted})
	if err != nil {
		return "", fmt.Errorf("%s: !`%s`: %w", x.path, command, err)
	}
	return strings.TrimSpace(cmp.Or(result.Text, result.Error)), nil
}

// fill puts values where the shell would expand their placeholders, quoted so
// that they stay text.
func (x *expansion) fill(command string) (string, error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return "", err
	}
	var starts []int
	quoted := map[int]bool{}
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DblQuoted:
			for _, part := range node.Parts {
				quoted[int(part.Pos().Offset())] = true
			}
		case *syntax.ParamExp:
			starts = append(starts, int(node.Pos().Offset()))
			return false
		case *syntax.ArithmExp, *syntax.ArithmCmd: // these would evaluate even quoted text
			return false
		}
		return true
	})
	slices.Sort(starts)
	for _, start := range slices.Backward(starts) {
		match := placeholders().FindString(command[start:])
		if match == "" {
			continue
		}
		words, text, _ := x.value(match)
		value := quote(words...)
		if quoted[start] {
			value = `"` + quote(text) + `"`
		}
		command = command[:start] + value + command[start+len(match):]
	}
	return command, nil
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// split cuts arguments at white space. Quotes hold one together only if they
// surround it, so an apostrophe is a letter like any other.
func split(text string) (args []string) {
	for text != "" {
		end := strings.IndexFunc(text+" ", unicode.IsSpace)
		arg := text[:end]
		if mark := text[:1]; mark == `"` || mark == "'" {
			inner, rest, closed := strings.Cut(text[1:], mark)
			if closed && (rest == "" || strings.TrimLeftFunc(rest, unicode.IsSpace) != rest) {
				arg, end = inner, len(inner)+2
			}
		}
		args, text = append(args, arg), strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	}
	return args
}
