package host

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
)

// greeting gives go-plugin the first line of a plugin's output, and the log the
// rest, which go-plugin would discard.
func (p *process) greeting(stdout io.Reader) io.ReadCloser {
	first, end := io.Pipe()
	go func() {
		defer end.Close()
		output := bufio.NewReader(stdout)
		line, _ := output.ReadSlice('\n') // whatever there is
		p.mu.Lock()
		p.firstLine = strings.TrimSpace(string(line))
		p.mu.Unlock()
		if len(line) > 0 && !isHandshake(string(line)) {
			_, _ = p.log.Write(line)
		}
		_, _ = fmt.Fprintln(end, p.firstLine)
		p.log.take(output)
	}()
	return first
}

func isHandshake(line string) bool { return strings.Count(line, "|") >= 3 }

// A greetingError is go-plugin's, before it has a connection.
type greetingError struct{ error }

// explainGreeting puts what the ended process did in place of go-plugin's guesses.
func (p *process) explainGreeting(err error) error {
	if _, ok := errors.AsType[greetingError](err); !ok {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch parts := strings.Split(p.firstLine, "|"); {
	case p.cmd == nil:
	case p.firstLine == "":
		return errors.New("it ended without a handshake")
	case !isHandshake(p.firstLine):
		return fmt.Errorf("it printed %q in place of a handshake", clip.Line(p.firstLine, 80))
	case parts[1] != strconv.Itoa(events.ProtocolVersion):
		return fmt.Errorf("it speaks protocol version %s, and this verboo version %d", clip.Line(parts[1], 20), events.ProtocolVersion)
	}
	return errors.New(clip.Line(err.Error(), 300))
}
