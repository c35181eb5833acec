package parsers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/text"
)

// ErrBinary is returned, wrapped, for input that is not text.
var ErrBinary = errors.New("not a text log")

const (
	// sniffSize is what http.DetectContentType reads, and the size of a tar header.
	sniffSize = 512
	// maxLayers allows for a compressed log that was compressed again in transit.
	maxLayers = 3
	// maxZstdWindow covers every level of the zstd command but --ultra -22 and --long.
	maxZstdWindow = 64 << 20
)

// Decode gives the text of a log that may be compressed with gzip or zstd, and may start with the byte
// order mark of UTF-8 or UTF-16. Other text passes unchanged. Closing it does not close log.
func Decode(log io.Reader) (io.ReadCloser, error) {
	layers := &decoded{Reader: log}
	for range maxLayers + 1 {
		done, err := layers.peel()
		if err != nil {
			_ = layers.Close()
			return nil, err
		}
		if done {
			return layers, nil
		}
	}
	_ = layers.Close()
	return nil, fmt.Errorf("%w: it is compressed more than %d times over", ErrBinary, maxLayers)
}

type decoded struct {
	io.Reader
	decoders []*zstd.Decoder
}

func (d *decoded) Close() error {
	for _, decoder := range d.decoders {
		decoder.Close()
	}
	return nil
}

// peel takes off one layer, and reports whether what is left is text.
func (d *decoded) peel() (bool, error) {
	// A fixed look-ahead makes the answer the same however the input is split into reads.
	buffered := bufio.NewReader(&stickyReader{from: d.Reader})
	head, err := buffered.Peek(sniffSize)
	if len(head) == 0 && !errors.Is(err, io.EOF) {
		return false, err
	}
	switch {
	case text.IsGzip(head):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return false, fmt.Errorf("read gzip data: %w", err)
		}
		d.Reader = labelledReader{unzipped, "gzip"}
		return false, nil
	case text.IsZstd(head):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return false, fmt.Errorf("read zstd data: %w", err)
		}
		d.decoders = append(d.decoders, decoder)
		d.Reader = labelledReader{decoder, "zstd"}
		return false, nil
	}
	plain := text.Bytes(head)
	// Text that needs no decoding is spared the decoder's small reads.
	if d.Reader = buffered; !bytes.Equal(plain, head) {
		d.Reader = text.Reader(buffered)
	}
	return true, refuseBinary(plain)
}

// stickyReader repeats its first error, because a bufio.Reader forgets one that Peek has returned.
type stickyReader struct {
	from io.Reader
	err  error
}

func (r *stickyReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.from.Read(p)
	}
	return n, r.err
}

// labelledReader says which format an error is about: a bare "unexpected EOF" names no cause.
type labelledReader struct {
	from   io.Reader
	format string
}

func (r labelledReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("read %s data: %w", r.format, err)
	}
	return n, err
}

// refuseBinary takes the start of a file, after its byte order mark.
func refuseBinary(head []byte) error {
	kind := http.DetectContentType(head)
	switch {
	// Whoever decodes the text again, without its mark, would inflate it past every limit on its size.
	case text.IsGzip(head) || text.IsZstd(head):
		return fmt.Errorf("%w: it is compressed data behind a byte order mark", ErrBinary)
	case strings.HasPrefix(kind, "application/") && kind != "application/octet-stream":
		return fmt.Errorf("%w: it looks like %s; unpack it first if it holds logs", ErrBinary, kind)
	case !strings.HasPrefix(kind, "text/") && isLargelyUnprintable(head):
		return fmt.Errorf("%w: it looks like binary data; unpack it first if it holds logs. A log is UTF-8, or UTF-16 with a byte order mark", ErrBinary)
	}
	return nil
}

// isLargelyUnprintable spares a log with a stray control byte, which DetectContentType calls binary.
func isLargelyUnprintable(head []byte) bool {
	var controls, invalid int
	for _, r := range string(head) {
		if r < ' ' && (r < '\a' || r > '\r') && r != '\x1b' {
			controls++
		} else if r == utf8.RuneError {
			invalid++
		}
	}
	return controls*25 > len(head) && (controls+invalid)*4 > len(head)
}
