package lsp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

// A language is a server and the files that it is for.
type language struct {
	Command    []string        `json:"command"`
	Extensions []string        `json:"extensions"`
	Roots      []string        `json:"rootFiles"` // that mark the top of a workspace
	ID         string          `json:"languageId"`
	Options    json.RawMessage `json:"initializationOptions"`

	name, install string
	// runsProject is set if the server runs programs that the project brings.
	runsProject bool
}

// languages returns the built-in servers as the settings change them, and after
// those the ones that the settings add.
func languages(setup events.Setup) ([]*language, error) {
	all := []*language{{
		name: "gopls", Command: []string{"gopls"}, Extensions: []string{".go"}, Roots: []string{"go.work", "go.mod"},
		Options: json.RawMessage(`{"pullDiagnostics":true}`), install: "go install golang.org/x/tools/gopls@latest",
	}, {
		name: "typescript", Command: []string{"typescript-language-server", "--stdio"}, runsProject: true,
		Extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"}, Roots: []string{"tsconfig.json", "package.json"},
		// With a second server for syntax, early answers know only the open file.
		Options: json.RawMessage(`{"tsserver":{"useSyntaxServer":"never"},"disableAutomaticTypingAcquisition":true}`),
		install: "npm install -g typescript-language-server typescript",
	}, {
		name: "pyright", Command: []string{"pyright-langserver", "--stdio"}, Extensions: []string{".py", ".pyi"},
		Roots: []string{"pyrightconfig.json", "pyproject.toml", "setup.py"}, install: "npm install -g pyright",
	}, {
		name: "rust-analyzer", Command: []string{"rust-analyzer"}, Extensions: []string{".rs"}, Roots: []string{"Cargo.toml"},
		runsProject: true, install: "rustup component add rust-analyzer",
	}, {
		name: "dart", Command: []string{"dart", "language-server"}, Extensions: []string{".dart"}, Roots: []string{"pubspec.yaml"},
		runsProject: true, install: "the Dart SDK, from https://dart.dev/get-dart",
	}}
	for _, setting := range setup.Settings["lsp"] {
		err := userjson.Root(setting).Each(func(n userjson.Node) error {
			i := slices.IndexFunc(all, func(l *language) bool { return l.name == n.Name })
			if i < 0 {
				i, all = len(all), append(all, &language{name: n.Name})
			}
			if err := userjson.DecodeNode(n, all[i]); err != nil {
				return err
			}
			if len(all[i].Command) == 0 || all[i].Extensions == nil {
				return n.Fault(errors.New("a language server needs a command and extensions"))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (l *language) serves(path string) bool {
	return slices.ContainsFunc(l.Extensions, func(extension string) bool {
		return strings.EqualFold(filepath.Ext(path), "."+strings.TrimLeft(strings.TrimSpace(extension), "*."))
	})
}

// idOf returns the protocol's name for a file's language.
func (l *language) idOf(path string) string {
	id := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	return cmp.Or(l.ID, map[string]string{
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
		"py": "python", "pyi": "python", "rs": "rust", "rb": "ruby", "sh": "shellscript", "cs": "csharp", "kt": "kotlin",
	}[id], id)
}

// A workspace is what one server process is started for.
type workspace struct {
	*language
	root string
}

var errNoLanguage = errors.New(`no language server is set up for it; the "lsp" setting adds one`)

// workspaceOf finds a file's server, and the outermost folder with one of the
// language's root files. It looks no higher than the repository's top.
func (p *plugin) workspaceOf(call *sdk.Call, path string) (w workspace, err error) {
	for _, l := range p.languages {
		if l.serves(path) {
			w.language = l
		}
	}
	if w.language == nil {
		return w, fmt.Errorf("%s was not checked: %w", show(call, path), errNoLanguage)
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		has := func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		}
		top := has(".git") || dir == call.Host.Setup.Root
		if slices.ContainsFunc(w.Roots, has) || top && w.root == "" {
			w.root = dir
		}
		if top {
			break
		}
	}
	w.root = cmp.Or(w.root, filepath.Dir(path))
	return w, nil
}
