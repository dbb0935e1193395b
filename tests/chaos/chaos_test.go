// Package chaos_test runs sessions while it kills plugins and the kernel, cuts
// streams and fills the disk, and then checks that nothing was lost or done twice.
//
// Each session is this program run again under bubblewrap, with a small disk of
// its own and no process in sight but those that it starts.
package chaos_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

var (
	seed     = flag.Uint64("seed", 1, "of the first session; each further one adds 1")
	sessions = flag.Int("sessions", 2, "how many sessions to run")
	tasks    = flag.Int("tasks", 5, "prompts with faults in each session")
)

const (
	planVariable = "VERBOO_CHAOS_PLAN"
	diskBytes    = 16 << 20
)

// A plan is what a session's process is told.
type plan struct {
	Seed   uint64
	Tasks  int
	Verboo string
	// Disk is the one that may be filled, and Safe a folder that is not on it.
	Disk, Safe string
}

func (p plan) tallyFile() string { return filepath.Join(p.Safe, "tally.json") }

// A tally counts what happened, by its name in the report.
type tally map[string]int

func TestChaos(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs Linux's namespaces")
	}
	bwrap, verboo := e2e.Need(t, "bwrap"), e2e.Binary(t)
	var mu sync.Mutex
	total := tally{}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(total)) {
			t.Logf("%6d %s", total[name], name)
		}
	})
	for i := range uint64(*sessions) {
		t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) {
			t.Parallel()
			counts := isolate(t, bwrap, plan{Seed: *seed + i, Tasks: *tasks, Verboo: verboo, Disk: t.TempDir(), Safe: t.TempDir()})
			mu.Lock()
			defer mu.Unlock()
			for name, n := range counts {
				total[name] += n
			}
		})
	}
}

func isolate(t *testing.T, bwrap string, p plan) (counts tally) {
	self, err := os.Executable()
	e2e.NoError(t, err)
	encoded, err := json.Marshal(p)
	e2e.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), bwrap, "--unshare-user", "--unshare-pid", "--unshare-net", "--die-with-parent",
		"--dev-bind", "/", "/", "--proc", "/proc", "--size", fmt.Sprint(diskBytes), "--tmpfs", p.Disk, self, "-test.run=^TestSession$")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + p.Disk, planVariable + "=" + string(encoded)}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v; to run it again: make chaos SEED=%d SESSIONS=1 TASKS=%d\n%s", err, p.Seed, p.Tasks, out)
	}
	data, err := os.ReadFile(p.tallyFile())
	e2e.NoError(t, err)
	e2e.NoError(t, json.Unmarshal(data, &counts))
	return counts
}
