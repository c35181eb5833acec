// Package text turns the bytes of a file into UTF-8 text.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader drops a byte order mark, and decodes UTF-16 that starts with one. Other bytes pass unchanged.
func Reader(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Bytes is Reader for a file that is in memory.
func Bytes(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Broken UTF-16 gives U+FFFD, and no error.
	return decoded
}
