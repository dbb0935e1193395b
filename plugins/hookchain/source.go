package hookchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/pathname"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/internal/userjson"
	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/chain"
)

const (
	defaultFile  = ".verboo/hook-chains.json"
	pathVariable = "CLAUDE_CODE_HOOK_CHAINS_CONFIG_PATH"
	pollInterval = 200 * time.Millisecond
)

// A source is the rule file, and the last good rules that it held.
type source struct {
	path  string
	named bool // by the user, so it must exist
	store store

	mu     sync.Mutex
	config *chain.Config // nil until opened
	read   fs.FileInfo   // as the file was when last read; nil if there was none
}

func newSource(project events.Project, store store) *source {
	if path := strings.TrimSpace(os.Getenv(pathVariable)); path != "" {
		return &source{path: resolve(project, path), named: true, store: store}
	}
	return &source{path: filepath.Join(project.Root, defaultFile), store: store}
}

func resolve(project events.Project, path string) string {
	return pathname.Absolute(project.UserHome, project.Cwd, path)
}

// load reads a rule file. Its error lists every fault.
func load(path string) (*chain.Config, events.Setting, error) {
	file, err := userjson.Read(path)
	if err != nil {
		return nil, file, err
	}
	config, problems := chain.Parse(file)
	var faults []error
	for _, p := range problems {
		if !p.Warning {
			faults = append(faults, errors.New(p.String()))
		}
	}
	return config, file, errors.Join(faults...)
}

// open reads the file for the first time. A serving engine keeps a copy of good
// rules, and falls back on it.
func (s *source) open(serving bool) (notices []string, err error) {
	s.read, _ = os.Stat(s.path) // load reports the cause
	config, file, err := load(s.path)
	switch {
	case err == nil && serving:
		s.store.keepRules(file)
	case err == nil:
	case errors.Is(err, fs.ErrNotExist) && (!s.named || serving):
		config, notices = &chain.Config{}, []string{fmt.Sprintf("Hook chains are on, but there is no %s.", s.path)}
	case !serving:
		return nil, err
	default:
		if config, _, _ = load(s.store.keptRules(s.path)); config == nil {
			return nil, err
		}
		notices = []string{brokenNotice(err)}
	}
	if err == nil && len(config.Rules) == 0 {
		notices = []string{fmt.Sprintf("Hook chains are on, but %s has no rules.", s.path)}
	}
	s.config = config
	return notices, nil
}

func brokenNotice(err error) string {
	return fmt.Sprintf("The hook-chain file is broken, so the last good rules stay in force:\n%v", err)
}

// refresh returns the rules, after reading the file again and calling changed
// if it is no longer as it was.
func (s *source) refresh(changed func(config *chain.Config, news string)) *chain.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, _ := os.Stat(s.path)
	// An editor empties the file before it writes it.
	if unchanged(s.read, info) || info != nil && info.Size() == 0 {
		return s.config
	}
	s.read = info
	switch config, file, err := load(s.path); {
	case errors.Is(err, fs.ErrNotExist):
		s.config = &chain.Config{}
		changed(s.config, fmt.Sprintf("%s is gone, so no hook-chain rule is in force.", s.path))
	case err != nil:
		changed(s.config, brokenNotice(err))
	default:
		s.config = config
		s.store.keepRules(file)
		changed(config, fmt.Sprintf("Hook chains reloaded: %s.", prose.Count(len(config.Rules), "rule")))
	}
	return s.config
}

func unchanged(old, now fs.FileInfo) bool {
	if old == nil || now == nil {
		return old == now
	}
	return os.SameFile(old, now) && old.Size() == now.Size() && old.ModTime().Equal(now.ModTime())
}

// watch picks up an edit that no delivery has: a rule on an event that the
// plugin does not yet subscribe to.
func (g *engine) watch(ctx context.Context, host *sdk.Host) {
	if !g.on || host.Setup.Subcommand != "" {
		return
	}
	// Prometheus sees no increase in a series that begins at 1.
	for _, status := range []string{chain.Recovered, chain.GaveUp, chain.Suppressed} {
		_ = host.Measure(ctx, events.Measurement{Name: chainsMetric, Labels: map[string]string{"status": status}})
	}
	for poll := time.Tick(pollInterval); ; {
		select {
		case <-poll:
			g.current(ctx, host)
		case <-ctx.Done():
			return
		}
	}
}
