package files

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/verboo-kernel/verboo/events"
	"github.com/verboo-kernel/verboo/internal/clip"
	"github.com/verboo-kernel/verboo/internal/prose"
	"github.com/verboo-kernel/verboo/plugins/internal/workfile"
	"github.com/verboo-kernel/verboo/plugins/sdk"
)

const (
	defaultLines = 2000
	// maxLine is where a line is cut, unless it is read alone.
	maxLine    = 2000
	readBuffer = 16 << 10
)

type readInput struct {
	Path   string `json:"file_path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

func (p *plugin) read(ctx context.Context, call *sdk.Call, in readInput) (events.ToolResult, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return events.ToolResult{}, errors.New("offset and limit cannot be negative")
	}
	in.Offset = max(in.Offset, 1)
	if in.Limit == 0 {
		in.Limit = defaultLines
	}
	path := workfile.Resolve(call, in.Path)
	f, info, err := openRegular(path, os.O_RDONLY)
	switch {
	case errors.Is(err, errFolder):
		return listFolder(path, in)
	case err != nil:
		return events.ToolResult{}, explain(path, err)
	}
	defer f.Close()

	// The sum is of the very bytes that are shown. A file too large to change needs none.
	hash, source := sha256.New(), io.Reader(f)
	changeable := info.Size() <= maxChangeBytes
	if changeable {
		source = io.TeeReader(f, hash)
	}
	r := bufio.NewReaderSize(source, readBuffer)
	result, err := present(ctx, r, in)
	if err == nil && changeable {
		_, err = r.Discard(maxChangeBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return events.ToolResult{}, explain(path, err)
	}
	m := mark{Path: path, Line: in.Offset, Image: len(result.Images) > 0}
	if changeable {
		m.Sum = hex.EncodeToString(hash.Sum(nil))
	}
	return p.ledgers.Of(call.Ref).note(call, m, result), nil
}

// present shows a file according to its content, whatever its name.
func present(ctx context.Context, r *bufio.Reader, in readInput) (events.ToolResult, error) {
	head, _ := r.Peek(workfile.HeadBytes) // an error comes back with the next read
	if wide := workfile.UTF16(head); wide != nil {
		r = bufio.NewReaderSize(wide.NewDecoder().Reader(r), readBuffer)
		head, _ = r.Peek(workfile.HeadBytes)
	}
	if workfile.IsBinary(head) {
		return readImage(r)
	}
	if bytes.HasPrefix(head, []byte(workfile.BOM)) {
		_, _ = r.Discard(len(workfile.BOM)) // they are in the buffer
	}
	text, err := page(ctx, r, in)
	return events.ToolResult{Text: text}, err
}

// page numbers the lines that were asked for, as far as they fit in a result.
func page(ctx context.Context, r *bufio.Reader, in readInput) (string, error) {
	width := maxLine
	if in.Limit == 1 {
		width = workfile.MaxResult
	}
	out := make([]byte, 0, r.Buffered()*5/4)
	var line []byte
	var number int
	var cut, escaped, more bool
	for !more {
		var length int
		var err error
		if line, length, err = nextLine(ctx, r, line[:0], width); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		number++
		if number < in.Offset {
			continue
		}
		shown := escapeBytes(line)
		if more = number-in.Offset >= in.Limit || len(out) > 0 && len(out)+len(shown) > workfile.MaxResult; more {
			break
		}
		escaped = escaped || len(shown) != len(line)
		out = append(append(strconv.AppendInt(out, int64(number), 10), '\t'), clip.Cut(shown, width)...)
		if length > len(line) || len(shown) > width {
			out, cut = fmt.Appendf(out, "… [cut: the line has %d bytes]", length), true
		}
		out = append(out, '\n')
	}

	switch {
	case number == 0:
		return "[The file is empty.]", nil
	case number < in.Offset:
		return fmt.Sprintf("[The file has only %s.]", prose.Count(number, "line")), nil
	case cut && in.Limit == 1:
		out = append(out, "[For the rest of the line, use Grep or a shell command such as cut -c.]\n"...)
	case cut:
		out = append(out, "[To see more of a cut line, read it alone, with limit=1.]\n"...)
	}
	if escaped {
		out = append(out, "[The file is not UTF-8. ‹XX› is the byte XX, here and in what you give Edit and Write.]\n"...)
	}
	if more {
		out = fmt.Appendf(out, "[More lines follow. Continue with offset=%d.]\n", number)
	}
	return string(out), nil
}

// nextLine appends to buffer at most width bytes of the next line, and returns
// the whole line's length. Neither has the line's end.
func nextLine(ctx context.Context, r *bufio.Reader, buffer []byte, width int) (line []byte, length int, err error) {
	for partial := true; partial; {
		if ctx.Err() != nil {
			return nil, 0, ctx.Err()
		}
		var piece []byte
		if piece, partial, err = r.ReadLine(); err != nil && (length == 0 || !errors.Is(err, io.EOF)) {
			return nil, 0, err
		}
		length += len(piece)
		buffer = append(buffer, piece[:min(len(piece), max(0, width+1-len(buffer)))]...)
	}
	return clip.Cut(buffer, width), length, nil
}

func listFolder(path string, in readInput) (events.ToolResult, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return events.ToolResult{}, explain(path, err)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "[%s is a folder with %s.]\n", path, prose.Count(len(entries), "item"))
	for i, entry := range entries[min(in.Offset-1, len(entries)):] {
		if i >= in.Limit || out.Len() > workfile.MaxResult {
			fmt.Fprintf(&out, "[More items follow. Continue with offset=%d.]\n", in.Offset+i)
			break
		}
		out.WriteString(entry.Name())
		if entry.IsDir() {
			out.WriteByte('/')
		}
		out.WriteByte('\n')
	}
	return sdk.Text(out.String())
}
