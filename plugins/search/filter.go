package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// fileFilter turns Grep's glob and type into a test of paths relative to the
// search's root. A glob with a slash may also start at the task's folder, from
// which rootPrefix leads to that root.
func fileFilter(globs, language, rootPrefix string) (func(relative string) bool, error) {
	var include, exclude []func(string) bool
	for _, glob := range splitGlobs(globs) {
		glob, negated := strings.CutPrefix(glob, "!")
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%q is not a glob pattern", glob)
		}
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), rootPrefix)
		if negated {
			exclude = append(exclude, globMatcher(glob), globMatcher(glob+"/**"))
		} else {
			include = append(include, globMatcher(glob))
		}
	}
	ofType := func(string) bool { return true }
	if language != "" {
		pattern := "**/" + typeGlob(strings.ToLower(strings.TrimPrefix(language, ".")))
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%q is not a language or an extension", language)
		}
		ofType = globMatcher(pattern)
	}
	return func(relative string) bool {
		matches := func(match func(string) bool) bool { return match(relative) }
		return ofType(relative) && (include == nil || slices.ContainsFunc(include, matches)) && !slices.ContainsFunc(exclude, matches)
	}, nil
}

// splitGlobs splits a list at the commas outside braces, and at a space before
// "*" or "!". Other spaces are parts of names.
func splitGlobs(list string) []string {
	var globs []string
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case i == len(list), depth == 0 && (c == ',' || strings.HasPrefix(list[i:], " *") || strings.HasPrefix(list[i:], " !")):
			if glob := strings.TrimSpace(list[start:i]); glob != "" {
				globs = append(globs, glob)
			}
			start = i + 1
		}
	}
	return globs
}

// typeGlob knows the languages whose name is not their one extension.
func typeGlob(language string) string {
	const (
		js     = "*.{js,jsx,mjs,cjs,vue}"
		ts     = "*.{ts,tsx,mts,cts}"
		python = "*.{py,pyi}"
		cpp    = "*.{cpp,cc,cxx,hpp,hh,hxx,h,inl}"
		shell  = "*.{sh,bash,zsh}"
		prose  = "*.{md,mdx,markdown}"
		yaml   = "*.{yaml,yml}"
	)
	return cmp.Or(map[string]string{
		"js": js, "javascript": js, "ts": ts, "typescript": ts, "py": python, "python": python,
		"c": "*.{c,h}", "cpp": cpp, "c++": cpp, "sh": shell, "shell": shell, "bash": shell,
		"md": prose, "markdown": prose, "yaml": yaml, "yml": yaml, "html": "*.{html,htm}", "css": "*.{css,scss}",
		"golang": "*.go", "rust": "*.rs", "ruby": "{*.rb,*.rake,*.gemspec,Gemfile,Rakefile}", "csharp": "*.cs",
		"kotlin": "*.{kt,kts}", "elixir": "*.{ex,exs}", "erlang": "*.{erl,hrl}", "haskell": "*.hs", "perl": "*.{pl,pm}",
		"ocaml": "*.{ml,mli}", "clojure": "*.{clj,cljs,cljc}", "julia": "*.jl", "r": "*.{r,R,Rmd}", "objc": "*.{m,h}",
		"asm": "*.{s,S,asm}", "protobuf": "*.proto", "terraform": "*.{tf,tfvars}", "powershell": "*.{ps1,psm1}",
		"make": "{Makefile,makefile,GNUmakefile,*.mk}", "cmake": "{CMakeLists.txt,*.cmake}", "docker": "*Dockerfile*",
	}[language], "*."+language)
}
