// Package usertext reads the text files that users write for verboo.
package usertext

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that Read accepts.
const MaxBytes = 4 << 20

// Read returns a regular file's text as UTF-8, with no byte order mark and with
// LF line ends. A byte that is not UTF-8 becomes U+FFFD.
func Read(path string) (string, error) { return read(path, unicode.UTF8.NewDecoder()) }

// ReadRaw is Read, but keeps the bytes that are not UTF-8, for [Check] to find.
func ReadRaw(path string) (string, error) { return read(path, transform.Nop) }

// ErrEncoding is the fault of a line that is not UTF-8. Which other encoding it
// is in cannot be told, and a name that is misread would match nothing.
var ErrEncoding = errors.New("this line is not UTF-8; save the file as UTF-8")

// Check returns ErrEncoding, with its place, if a file's text is not UTF-8.
func Check(path, text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return fmt.Errorf("%s:%d: %w", path, number, ErrEncoding)
		}
	}
	return nil
}

func read(path string, unmarked transform.Transformer) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxBytes:
		return "", fmt.Errorf("%s is larger than %d MB", path, MaxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return decode(data, unmarked)
}

// Decode is Read for a stream.
func Decode(r io.Reader) (string, error) {
	data, unread := io.ReadAll(r)
	text, err := decode(data, unicode.UTF8.NewDecoder())
	return text, cmp.Or(unread, err)
}

// decode gives to unmarked what has no byte order mark.
func decode(data []byte, unmarked transform.Transformer) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n"), err
}
