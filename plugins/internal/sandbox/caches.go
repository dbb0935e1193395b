package sandbox

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/usertext"
)

// findCaches makes the build caches writable. One that does not exist yet is
// moved to the temporary folder, so that nothing is made in the user's home.
func (s *Sandbox) findCaches(env []string, temp string) {
	home := s.project.UserHome
	cache := cmp.Or(lookUp(env, "XDG_CACHE_HOME"), home+"/.cache")
	config := cmp.Or(lookUp(env, "XDG_CONFIG_HOME"), home+"/.config")
	if runtime.GOOS == "darwin" {
		cache, config = home+"/Library/Caches", home+"/Library/Application Support"
	}
	goSettings, _ := usertext.Read(config + "/go/env") // most users have none
	env = append(strings.Split(goSettings, "\n"), env...)
	gopath, _, _ := strings.Cut(cmp.Or(lookUp(env, "GOPATH"), home+"/go"), ":")
	cargo := cmp.Or(lookUp(env, "CARGO_HOME"), home+"/.cargo")

	for _, c := range []struct{ variable, usual string }{
		{"GOCACHE", cache + "/go-build"},
		{"GOMODCACHE", gopath + "/pkg/mod"},
		{"GOLANGCI_LINT_CACHE", cache + "/golangci-lint"},
		{"npm_config_cache", home + "/.npm"},
		{"PIP_CACHE_DIR", cache + "/pip"},
		{"UV_CACHE_DIR", home + "/.cache/uv"},
		{"CCACHE_DIR", cache + "/ccache"},
		{"", gopath + "/pkg/sumdb"},
		{"", cache + "/yarn"},
		{"", home + "/.local/share/pnpm/store"},
		{"", cargo + "/registry"},
		{"", cargo + "/git"},
		{"", home + "/.gradle/caches"},
		{"", home + "/.m2/repository"},
	} {
		dir := c.usual
		if c.variable != "" {
			dir = cmp.Or(lookUp(env, c.variable), dir)
		}
		switch {
		case filepath.IsAbs(dir) && exists(dir) && !pathname.Within(s.resolve(dir), home):
			s.caches = append(s.caches, s.resolve(dir))
		case c.variable != "":
			s.env = append(s.env, c.variable+"="+filepath.Join(temp, ".cache", strings.ToLower(c.variable)))
		}
	}
}
