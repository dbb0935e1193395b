// Package lsp offers code intelligence: the lsp tool, which asks language
// servers, and ast_grep, which searches by syntax.
package lsp

import (
	"context"
	"fmt"
	"os"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	lspSchema = `{"type":"object","required":["action","file"],"properties":{` +
		`"action":{"type":"string","enum":["diagnostics","definition","references","hover","symbols"]},` +
		`"file":{"type":"string"},"symbol":{"type":"string"},"line":{"type":"integer"},"column":{"type":"integer"}}}`
	astSchema = `{"type":"object","required":["pattern"],"properties":{"pattern":{"type":"string"},"lang":{"type":"string"},"path":{"type":"string"}}}`
)

// A query is a call of lsp. Line and Column count from 1.
type query struct {
	Action string `json:"action"`
	File   string `json:"file"`
	Symbol string `json:"symbol"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

type plugin struct {
	languages []*language
	pool      pool
}

// New returns the plugin.
func New() *sdk.Plugin {
	p := &plugin{}
	return &sdk.Plugin{
		Name:        "lsp",
		Description: "Asks language servers, and searches by syntax",
		Settings:    []events.SettingKey{{Key: "lsp", NeedsTrust: true}},
		Configure: func(setup events.Setup, _ *sdk.Offers) (err error) {
			p.languages, err = languages(setup)
			return err
		},
		Run:      func(ctx context.Context, _ *sdk.Host) { p.pool.stopIdle(ctx) },
		Diagnose: p.checkup,
		Offers: sdk.Offers{Tools: []sdk.Tool{{
			Name:        "lsp",
			Description: `Ask a language server. For diagnostics, file "*" means all changed files. Point with symbol, and line if it is ambiguous.`,
			Touches:     events.Touches{Reads: "file"},
			TimeoutMs:   events.NoTimeout, // it may wait for the user; each use of a server has a limit
			Run:         sdk.Typed(lspSchema, p.answer),
		}, {
			Name:        "ast_grep",
			Description: "Search by syntax. pattern is code in which $X is any node and $$$ any list, as in `log($$$)`.",
			Touches:     events.Touches{Reads: "path"},
			Run:         sdk.Typed(astSchema, astGrep),
		}}},
	}
}

func (p *plugin) answer(ctx context.Context, call *sdk.Call, q query) (result events.ToolResult, err error) {
	if q.File == "*" && q.Action == "diagnostics" {
		return p.diagnoseChanged(ctx, call)
	}
	path := workfile.Resolve(call, q.File)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return result, fmt.Errorf("%s is not a file", q.File)
	}
	if q.Action == "diagnostics" {
		return p.diagnose(ctx, call, []string{path})
	}
	place, err := p.workspaceOf(call, path)
	if err != nil {
		return result, err
	}
	err = p.pool.with(ctx, call, place, func(ctx context.Context, s *server) error {
		docs, err := s.open(ctx, path)
		if err == nil {
			result.Text, err = navigate(ctx, call, s, docs[0], q)
		}
		return err
	})
	return result, err
}
