package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/verboo-kernel/verboo/events"
)

const (
	maxLog = 8 << 20
	// maxMatch bounds one line that a filter found.
	maxMatch = 1000
)

// A log is the file that holds the first maxLog bytes of a job's output. It lives
// and is deleted with its session. If it cannot be written, the job goes on.
type log struct {
	dir, id string
	begun   bool
	file    *os.File
	size    int
	err     error
}

func logName(id string) string { return id + ".log" }

// begin makes the file, and reports whether this was the first call.
func (l *log) begin() bool {
	if l.begun {
		return false
	}
	l.begun = true
	if l.err = os.MkdirAll(l.dir, 0o700); l.err == nil {
		l.file, l.err = os.OpenFile(filepath.Join(l.dir, logName(l.id)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	return true
}

func (l *log) write(p []byte) {
	if l.file == nil || l.err != nil || l.size == maxLog {
		return
	}
	var n int
	n, l.err = l.file.Write(p[:min(len(p), maxLog-l.size)])
	l.size += n
}

func (l *log) close() {
	if l.file != nil {
		l.err, l.file = cmp.Or(l.err, l.file.Close()), nil
	}
}

// advice tells the model how to get at the output from offset on.
func (l *log) advice(offset int64) string {
	how := fmt.Sprintf("Use BashOutput with bash_id %s and offset %d, or a filter.", l.id, offset)
	switch {
	case l.err != nil:
		return fmt.Sprintf("They could not be saved: %v", l.err)
	case offset >= maxLog:
		return fmt.Sprintf("Only the first %d MB were saved.", maxLog>>20)
	case l.size == maxLog:
		return fmt.Sprintf("The first %d MB were saved. %s", maxLog>>20, how)
	default:
		return how
	}
}

// readLog returns one page of a log from offset on: all of it, or the lines that
// filter matches.
func readLog(dir, id string, offset int64, filter string) (string, error) {
	f, err := os.OpenInRoot(dir, logName(id))
	if err != nil {
		return "", events.Errorf(events.CodeNotFound, "this session has no output with bash_id %q", id)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	rest := io.NewSectionReader(f, offset, max(info.Size()-offset, 0))
	var page []byte
	var read int64
	if filter == "" {
		page, err = io.ReadAll(io.LimitReader(rest, maxShown))
		if i := bytes.LastIndexByte(page, '\n'); len(page) == maxShown && i >= maxShown/2 {
			page = page[:i+1]
		}
		read = int64(len(page))
	} else {
		page, read, err = search(rest, offset, filter)
	}
	text := cmp.Or(readable(page), "(nothing found)")
	switch next := offset + read; {
	case next < info.Size():
		text = lines(text, fmt.Sprintf("[Continue at offset %d of %d]", next, info.Size()))
	case info.Size() == maxLog:
		text = lines(text, fmt.Sprintf("[Only the first %d MB were saved]", maxLog>>20))
	}
	return text, err
}

// search returns a page of matching lines, each after its offset, and how many
// bytes it read. Of a long line it shows the part around the match.
func search(r io.Reader, offset int64, filter string) (page []byte, read int64, err error) {
	pattern, err := regexp.Compile(filter)
	if err != nil {
		return nil, 0, events.Errorf(events.CodeInvalid, "filter: %v", err)
	}
	for source := bufio.NewReader(r); err == nil && len(page) < maxShown; {
		var line string
		line, err = source.ReadString('\n')
		text := strings.TrimRight(line, "\r\n")
		if at := pattern.FindStringIndex(text); at != nil && line != "" {
			start := max(0, min(at[0]-maxMatch/2, len(text)-maxMatch))
			page = fmt.Appendf(page, "%d: %s\n", offset+read+int64(start), text[start:min(start+maxMatch, len(text))])
		}
		read += int64(len(line))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return page, read, err
}
