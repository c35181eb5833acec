package text

import (
	"errors"
	"net/http"

	"github.com/klauspost/compress/zstd"
)

// IsGzip reports whether a file that starts with head is compressed with gzip.
func IsGzip(head []byte) bool { return http.DetectContentType(head) == "application/x-gzip" }

// IsZstd reports whether head starts a zstd frame, or the skippable frame that pzstd writes first.
func IsZstd(head []byte) bool {
	const magicSize = 4
	return len(head) >= magicSize && !errors.Is(new(zstd.Header).Decode(head), zstd.ErrMagicMismatch)
}
