package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A network is a loopback that leads nowhere else. A session's commands share
// it, so that one can reach the server that another has started.
type network struct {
	nsenter string
	// keeper is a process inside it, which lasts until its input is closed.
	keeper  *exec.Cmd
	input   io.Closer
	pid     int
	bridges []*bridge
}

func newNetwork(bwrap string, ports []uint16) (*network, error) {
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return nil, err
	}
	n := &network{nsenter: nsenter}
	n.keeper = exec.Command(bwrap, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--chdir", "/", "/bin/sh", "-c", "echo $$; read _")
	var complaint strings.Builder
	n.keeper.Stderr, n.keeper.Env = &complaint, []string{}
	input, inErr := n.keeper.StdinPipe()
	output, outErr := n.keeper.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	if err := n.keeper.Start(); err != nil {
		return nil, err
	}
	n.input = input
	if _, err := fmt.Fscanln(output, &n.pid); err != nil {
		n.close()
		return nil, errors.New(cmp.Or(strings.TrimSpace(complaint.String()), "bwrap ended at once"))
	}
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports))) {
		b, err := newBridge(n.enter(), port)
		if err != nil {
			n.close()
			return nil, fmt.Errorf("open port %d: %w", port, err)
		}
		n.bridges = append(n.bridges, b)
	}
	return n, nil
}

// enter returns the program and arguments that run a command in the network.
func (n *network) enter() []string {
	return []string{n.nsenter, "--target", strconv.Itoa(n.pid), "--user", "--net", "--preserve-credentials", "--"}
}

func (n *network) close() {
	for _, b := range n.bridges {
		b.close()
	}
	n.input.Close()
	_ = n.keeper.Wait() // it fails when its input ends
}
