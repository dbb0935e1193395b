package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/plugins/internal/proc"
)

// exitGrace is how long a server gets to leave by itself once its input is closed.
const exitGrace = 200 * time.Millisecond

// A child is the transport to a server that runs as our child process.
type child struct {
	mcp.Connection
	name   string
	config config

	group    *proc.Group
	exited   chan struct{}
	exitCode int
	readers  sync.WaitGroup
	lastLine atomic.Value // of its log
}

func (c *child) Connect(ctx context.Context) (mcp.Connection, error) {
	cmd := exec.Command(c.config.Command, c.config.Args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.config.Cwd, os.Environ(), 10*proc.Drain
	for name, value := range c.config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	cmd.Stdout, cmd.Stderr = stdoutEnd, stderrEnd
	if c.group, err = proc.Start(cmd); err != nil {
		return nil, err
	}
	messages, messagesEnd := io.Pipe()
	c.exited = make(chan struct{})
	c.readers.Go(func() { c.readOutput(stdout, messagesEnd) })
	c.readers.Go(func() { c.readOutput(stderr, nil) })
	go func() {
		c.exitCode, _ = c.group.Wait(context.Background()) // the code says it all
		_, _ = stdoutEnd.Close(), stderrEnd.Close()
		c.readers.Wait()
		close(c.exited)
		_ = messagesEnd.Close()
	}()
	c.Connection, err = (&mcp.IOTransport{Reader: messages, Writer: stdin}).Connect(ctx)
	return c, err
}

// readOutput passes messages on and logs every other line, since many servers print
// banners and logs where the protocol allows none.
func (c *child) readOutput(output *io.PipeReader, messages *io.PipeWriter) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, mcp.DefaultMaxLineLength)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if messages != nil && bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			_, _ = messages.Write(append(line[:len(line):len(line)], '\n')) // fails once the session is closed
		} else if len(line) > 0 {
			c.lastLine.Store(clip.Line(string(line), 200))
			fmt.Fprintf(os.Stderr, "%s: %s\n", c.name, line)
		}
	}
	if err := lines.Err(); err != nil && messages != nil {
		messages.CloseWithError(fmt.Errorf("it sent a message of over %d MB", mcp.DefaultMaxLineLength>>20))
	}
	_, _ = io.Copy(io.Discard, output)
}

func (c *child) Write(ctx context.Context, message jsonrpc.Message) error {
	// A server that has stopped reading must not hold a cancelled call.
	written := make(chan error, 1)
	r := receiptOf(ctx)
	r.sent.Add(1)
	go func() { written <- c.Connection.Write(ctx, message) }()
	select {
	case err := <-written:
		if err != nil {
			r.sent.Add(-1)
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the server and all that it started.
func (c *child) Close() error {
	err := c.Connection.Close()
	select {
	case <-c.exited:
	case <-time.After(exitGrace):
	}
	c.group.Stop()
	return err
}

// explain says how the server ended, if it has.
func (c *child) explain(err error) error {
	select {
	case <-c.exited:
	default:
		return err
	}
	if line, ok := c.lastLine.Load().(string); ok {
		return fmt.Errorf("it exited with code %d (its last words: %s)", c.exitCode, line)
	}
	return fmt.Errorf("it exited with code %d", c.exitCode)
}
