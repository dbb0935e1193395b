package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// listenArgument makes this program open a port, hand it over and exit. A Go
// process cannot enter a user namespace itself, since it has threads.
const listenArgument = "--listen-in-sandbox"

func init() {
	if len(os.Args) != 3 || os.Args[1] != listenArgument {
		return
	}
	if err := handOverListener(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// handOverListener sends a listening socket over descriptor 3.
func handOverListener(port string) error {
	listener, err := net.Listen("tcp", ":"+port)
	if err != nil {
		return err
	}
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Sendmsg(3, []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0)
}

// listenInside returns a listener in the network that enter leads to.
func listenInside(enter []string, port string) (net.Listener, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// No command may start, and inherit a descriptor, before it is marked.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	helper := exec.Command(enter[0], append(enter[1:], self, listenArgument, port)...)
	helper.ExtraFiles = []*os.File{theirs}
	if err := run(helper); err != nil {
		return nil, err
	}
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := syscall.Recvmsg(pair[0], make([]byte, 1), control, syscall.MSG_DONTWAIT)
	messages, _ := syscall.ParseSocketControlMessage(control[:max(n, 0)])
	if len(messages) != 1 {
		return nil, errors.Join(errors.New("no listener was handed over"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}

// A bridge joins a port in the sandbox to the same one on the user's loopback.
type bridge struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newBridge(enter []string, number uint16) (*bridge, error) {
	port := strconv.Itoa(int(number))
	listener, err := listenInside(enter, port)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { listener.Close() })
	b := &bridge{stop: stop}
	b.running.Go(func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			b.running.Go(func() { carry(ctx, inside, port) })
		}
	})
	return b, nil
}

func carry(ctx context.Context, inside net.Conn, port string) {
	defer inside.Close()
	outside, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("localhost", port))
	if err != nil {
		return
	}
	defer outside.Close()
	defer context.AfterFunc(ctx, func() { inside.Close(); outside.Close() })()
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side may hang up at any time
		_ = to.(*net.TCPConn).CloseWrite()
	}
	var back sync.WaitGroup
	back.Go(func() { pour(inside, outside) })
	pour(outside, inside)
	back.Wait()
}

func (b *bridge) close() {
	b.stop()
	b.running.Wait()
}
