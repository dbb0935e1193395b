// Package usertext reads the text files that users write for verboo.
package usertext

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that Read accepts.
const MaxBytes = 4 << 20

// Read returns a regular file's text as UTF-8, with no byte order mark and with
// LF line ends.
func Read(path string) (string, error) {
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
	return decode(data)
}

// Decode is Read for a stream.
func Decode(r io.Reader) (string, error) {
	data, unread := io.ReadAll(r)
	text, err := decode(data)
	return text, cmp.Or(unread, err)
}

func decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n"), err
}
