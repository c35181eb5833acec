package parsers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary is returned, wrapped, for input that is not text.
var ErrBinary = errors.New("not a text log")

const (
	sniffSize = 4096
	// maxLayers allows for a compressed log that was compressed again in transit.
	maxLayers = 3
	// maxZstdWindow covers every level of the zstd command but --ultra -22 and --long.
	maxZstdWindow = 64 << 20
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	utf8BOM   = []byte{0xef, 0xbb, 0xbf}
)

// Decode gives the text of a log that may be compressed with gzip or zstd, start with a byte order
// mark, or be UTF-16 or UTF-32. Other text passes unchanged. Closing it does not close log.
func Decode(log io.Reader) (io.ReadCloser, error) {
	text := &decoded{Reader: log}
	for range maxLayers + 1 {
		done, err := text.peel()
		if err != nil {
			_ = text.Close()
			return nil, err
		}
		if done {
			return text, nil
		}
	}
	_ = text.Close()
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
	buffered := bufio.NewReaderSize(&stickyReader{from: d.Reader}, sniffSize)
	head, err := buffered.Peek(sniffSize)
	if len(head) == 0 && !errors.Is(err, io.EOF) {
		return false, err
	}
	switch {
	case bytes.HasPrefix(head, gzipMagic):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return false, fmt.Errorf("read gzip data: %w", err)
		}
		d.Reader = labelledReader{unzipped, "gzip"}
		return false, nil
	case bytes.HasPrefix(head, zstdMagic):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return false, fmt.Errorf("read zstd data: %w", err)
		}
		d.decoders = append(d.decoders, decoder)
		d.Reader = labelledReader{decoder, "zstd"}
		return false, nil
	}
	if wide := wideEncoding(head); wide != nil {
		d.Reader = wide.NewDecoder().Reader(buffered)
		return true, nil
	}
	if format := binaryFormat(head); format != "" {
		return false, fmt.Errorf("%w: it looks like %s", ErrBinary, format)
	}
	if bytes.HasPrefix(head, utf8BOM) {
		_, _ = buffered.Discard(len(utf8BOM))
	}
	d.Reader = buffered
	return true, nil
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

func wideEncoding(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe, 0, 0}), bytes.HasPrefix(head, []byte{0, 0, 0xfe, 0xff}):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), bytes.HasPrefix(head, []byte{0xfe, 0xff}), mostlyASCII(head, 0, 1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case mostlyASCII(head, 1, 0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// mostlyASCII reports whether head reads as ASCII in 16-bit units with the given byte order.
func mostlyASCII(head []byte, low, high int) bool {
	ascii := 0
	for i := 0; i+1 < len(head); i += 2 {
		if head[i+high] == 0 && head[i+low] < utf8.RuneSelf && !isControl(rune(head[i+low])) {
			ascii++
		}
	}
	return ascii > len(head)/2*3/4
}

var binaryMagics = []struct {
	offset      int
	magic, name string
}{
	{0, "\x7fELF", "an executable"},
	{0, "\xcf\xfa\xed\xfe", "an executable"},
	{0, "\xca\xfe\xba\xbe", "an executable"},
	{0, "MZ\x90\x00", "an executable"},
	{0, "\x00asm", "an executable"},
	{0, "!<arch>\n", "a static library"},
	{0, "PK\x03\x04", "a zip archive; unpack it first"},
	{0, "PK\x05\x06", "a zip archive; unpack it first"},
	{257, "ustar", "a tar archive; unpack it first"},
	{0, "\xfd7zXZ\x00", "xz data; unpack it first"},
	{4, "1AY&SY", "bzip2 data; unpack it first"},
	{0, "\x89PNG", "an image"},
	{0, "\xff\xd8\xff", "an image"},
	{0, "%PDF-", "a PDF document"},
}

// binaryFormat names what head is, or returns "" for text. Text may hold stray control bytes, and
// may be in a legacy code page.
func binaryFormat(head []byte) string {
	// Whoever decodes the text again, without its mark, would inflate it past every limit on its size.
	if rest := bytes.TrimLeft(head, string(utf8BOM)); bytes.HasPrefix(rest, gzipMagic) || bytes.HasPrefix(rest, zstdMagic) {
		return "compressed data behind a byte order mark"
	}
	for _, known := range binaryMagics {
		if len(head) > known.offset && bytes.HasPrefix(head[known.offset:], []byte(known.magic)) {
			return known.name
		}
	}
	var controls, invalid int
	for _, r := range string(head) {
		if isControl(r) {
			controls++
		} else if r == utf8.RuneError {
			invalid++
		}
	}
	if controls*25 > len(head) && (controls+invalid)*4 > len(head) {
		return "binary data"
	}
	return ""
}

func isControl(r rune) bool { return r < ' ' && (r < '\a' || r > '\r') && r != '\x1b' }
