package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// maxHits is far more than a result holds, and bounds a search's memory.
const maxHits = 20_000

const installAstGrep = "npm install -g @ast-grep/cli, pipx install ast-grep-cli, or brew install ast-grep"

type search struct {
	Pattern string `json:"pattern"`
	Lang    string `json:"lang"`
	Path    string `json:"path"`
}

func astGrep(ctx context.Context, call *sdk.Call, in search) (events.ToolResult, error) {
	// Its short name, sg, is another program on Linux.
	if _, err := exec.LookPath("ast-grep"); err != nil {
		return events.ToolResult{}, errors.New("ast-grep is not on PATH, so nothing was searched; to install it: " + installAstGrep)
	}
	path := workfile.Resolve(call, cmp.Or(in.Path, "."))
	if _, err := os.Stat(path); err != nil {
		return events.ToolResult{}, fmt.Errorf("there is no %s", in.Path)
	}
	cmd := exec.Command("ast-grep", "run", "--json=stream", "--pattern="+in.Pattern, path)
	if in.Lang != "" {
		cmd.Args = append(cmd.Args, "--lang="+in.Lang)
	}
	// In the project it would read sgconfig.yml, which can load native code.
	cmd.Dir = "/"
	hits, warning, err := runSearch(ctx, cmd)
	if err != nil {
		return events.ToolResult{}, fmt.Errorf("ast-grep: %w", err)
	}
	text, err := showHits(ctx, call, hits, func(h hit) string { return h.text })
	text = cmp.Or(text, "No matches. A pattern must parse as a whole statement or expression of the language.")
	if len(hits) == maxHits {
		warning = "The search stopped early: narrow the pattern or the path."
	}
	return events.ToolResult{Text: strings.TrimSpace(text + "\n" + warning)}, err
}

func runSearch(ctx context.Context, cmd *exec.Cmd) (hits []hit, warning string, err error) {
	output, input := io.Pipe()
	stderr := &proc.Buffer{Limit: 1000}
	cmd.Stdout, cmd.Stderr = input, stderr
	var code int
	var runErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		code, runErr = proc.Run(ctx, cmd)
		input.Close()
	}()
	for decoder := json.NewDecoder(output); err == nil && len(hits) < maxHits; {
		var match struct {
			File  string `json:"file"`
			Text  string `json:"text"`
			Range span   `json:"range"`
		}
		if err = decoder.Decode(&match); err == nil {
			hits = append(hits, hit{match.File, match.Range.Start.Line + 1, strings.Clone(clipLine(match.Text))})
		}
	}
	output.Close()
	<-ended
	warning = strings.TrimSpace(stderr.String())
	switch {
	case err == nil:
		return hits, "", nil
	case runErr != nil:
		return nil, "", runErr
	case code > 1: // 1 is for no match
		return nil, "", fmt.Errorf("exit code %d: %s", code, warning)
	case !errors.Is(err, io.EOF):
		return nil, "", fmt.Errorf("read its output: %w", err)
	}
	return hits, warning, nil
}
