// Package workfile holds what the tools that show the user's files agree on:
// how a path is found and named, what is text, and how much a result may hold.
package workfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/verboo-kernel/verboo/plugins/sdk"
	"github.com/verboo-kernel/verboo/rules/permission"
)

const (
	// MaxResult is about how many bytes a result holds.
	MaxResult = 30_000
	// HeadBytes is how much of a file's start IsBinary looks at, as in git.
	HeadBytes = 8000
	// BOM is UTF-8's byte order mark.
	BOM = "\uFEFF"
)

// Resolve returns the real path of a call's argument: the one that the gate judged.
func Resolve(call *sdk.Call, path string) string {
	return permission.Resolve(call.Cwd, call.Host.Setup.UserHome, path)
}

// UTF16 returns the encoding that a file's byte order mark names, or nil. The
// mark passes through its decoder and encoder like any other character.
func UTF16(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// IsBinary judges a file by its first bytes, after any decoding of UTF-16.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), HeadBytes)], 0) >= 0
}

// Sum tells one content of a file from another. Stored records hold it.
func Sum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
