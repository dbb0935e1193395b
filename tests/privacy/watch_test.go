package privacy_test

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/verboo-kernel/verboo/internal/e2e"
)

// A watch has strace follow runs of verboo, with every process that they start.
type watch struct {
	*e2e.World
	strace, log string
	// configured are the addresses that the user gave, as host:port.
	configured []string
}

func newWatch(t *testing.T) *watch {
	if runtime.GOOS != "linux" {
		t.Skip("the watch needs Linux")
	}
	t.Parallel()
	w := &watch{strace: e2e.Need(t, "strace"), World: e2e.New(t), log: filepath.Join(t.TempDir(), "trace")}
	w.configure(w.Model.URL)
	return w
}

func (w *watch) configure(url string) string {
	w.configured = append(w.configured, strings.TrimPrefix(url, "http://"))
	return url
}

func (w *watch) command(args ...string) *exec.Cmd {
	return w.Command(w.strace, append([]string{
		"--follow-forks", "--seccomp-bpf", "--quiet=all", "--signal=none", "--decode-fds=socket", "--output-append-mode", "--output=" + w.log,
		"--trace=connect,listen,sendto,sendmsg,sendmmsg,?open,openat", e2e.Binary(w.T),
	}, args...)...)
}

func (w *watch) run(args ...string) e2e.Result { return w.Launch(w.command(args...)).Wait() }

var (
	destination = regexp.MustCompile(`sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"`)
	listener    = regexp.MustCompile(`listen\(\d+<TCP(?:v6)?:\[(.+?)\]>`)
	// Every configured address is numeric, so nothing has a reason to ask a resolver.
	lookUp = regexp.MustCompile(`"(/etc/hosts|/etc/resolv\.conf|/run/systemd/resolve/[^"]*)"`)
)

// verdict returns how often each expected address was contacted, and all else that happened.
func (w *watch) verdict() (contacts map[string]int, faults []string) {
	trace, err := os.ReadFile(w.log)
	e2e.NoError(w.T, err)
	expected := slices.Clone(w.configured)
	for _, m := range listener.FindAllSubmatch(trace, -1) { // the bus
		if address, err := netip.ParseAddrPort(string(m[1])); err == nil && address.Addr().IsLoopback() {
			expected = append(expected, address.String())
		} else {
			faults = append(faults, fmt.Sprintf("a listener beyond loopback, on %s", m[1]))
		}
	}
	contacts = map[string]int{}
	for _, m := range destination.FindAllSubmatch(trace, -1) {
		if address := net.JoinHostPort(string(m[2]), string(m[1])); slices.Contains(expected, address) {
			contacts[address]++
		} else {
			faults = append(faults, "a connection to "+address)
		}
	}
	for _, m := range lookUp.FindAllSubmatch(trace, -1) {
		faults = append(faults, fmt.Sprintf("a name look-up, through %s", m[1]))
	}
	slices.Sort(faults)
	return contacts, slices.Compact(faults)
}
