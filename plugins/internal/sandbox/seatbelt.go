package sandbox

import (
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

//go:embed seatbelt.sb
var baseProfile string

const onlineProfile = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// seatbelt confines commands on macOS.
type seatbelt struct{ settings Settings }

func (seatbelt) close() {}

// prefix passes paths as parameters, so that no name is ever read as a rule. The
// last rule that matches decides, so a folder comes before what is in it.
func (s seatbelt) prefix(l *layout) []string {
	rules := map[string]string{}
	set := func(rule string, paths ...string) {
		for _, path := range paths {
			rules[path] = rule
		}
	}
	set("(allow file-read* file-write* network-bind network-outbound (subpath @))", l.writable...)
	if l.temp != "" {
		set("(allow file-read* file-write* network-bind network-outbound (subpath @))", l.temp)
	}
	set("(allow file-read* (subpath @)) (deny file-write* (subpath @))", l.readOnly...)
	set("(deny file-read* file-write* network-outbound (subpath @)) (allow file-read-metadata (subpath @))", l.hidden...)
	// Renaming a folder above a protected path would take the path out of its rule.
	pinned := map[string]bool{}
	for _, path := range slices.Concat(l.readOnly, l.hidden) {
		for dir := filepath.Dir(path); dir != "/" && withinAny(l.writable, dir); dir = filepath.Dir(dir) {
			pinned[dir] = true
		}
	}

	args := []string{sandboxExec}
	var profile strings.Builder
	profile.WriteString(baseProfile)
	if s.settings.online() {
		profile.WriteString(onlineProfile)
	}
	add := func(rule, path string) {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		profile.WriteString(strings.ReplaceAll(rule, "@", `(param "`+name+`")`) + "\n")
	}
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		add(rules[path], path)
	}
	for _, dir := range slices.Sorted(maps.Keys(pinned)) {
		add("(deny file-write-unlink (literal @))", dir)
	}
	return append(args, "-p", profile.String(), "--")
}
