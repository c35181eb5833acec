package bundle

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

const (
	tarMagicAt = 257
	// A decoder holds its window in memory. usualWindow is that of zstd -19.
	usualWindow = 8 << 20
	maxWindow   = 32 << 20
	// maxZipDirectory bounds the list of a zip's entries, which is read whole before they can be counted.
	maxZipDirectory = 4 << 20
)

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

func isTar(head []byte) bool {
	magic := head[min(len(head), tarMagicAt):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

func (u *unpacker) inflating(r io.Reader) io.Reader { return u.inflated.limit(yieldingReader{r}) }

func (u *unpacker) gzip(f file, r io.Reader, depth int) error {
	f.compressed = sha256.New()
	text, err := gzip.NewReader(io.TeeReader(r, f.compressed))
	if err != nil {
		return err
	}
	f.name, f.declared = strings.TrimSuffix(f.name, ".gz"), 0
	return u.add(f, u.inflating(text), depth)
}

func (u *unpacker) zstd(f file, r *bufio.Reader, depth int) error {
	window := windowOf(r)
	// One large window may hold files with a usual one, as a tar.zst of compressed logs does.
	if window > maxWindow || u.windows+window > maxWindow+usualWindow {
		return windowTooLarge(f)
	}
	if u.Piped && depth == 1 {
		// The windows are few, and none may be held for as long as a job runs.
		whole, err := u.spool.add(r)
		if err != nil {
			return err
		}
		r = bufio.NewReader(whole.open())
	}
	if u.TakeWindow != nil {
		release, err := u.TakeWindow(u.ctx, int64(window))
		if err != nil {
			return err
		}
		defer release()
	}
	u.windows += window
	defer func() { u.windows -= window }()

	f.compressed = sha256.New()
	text, err := zstd.NewReader(io.TeeReader(r, f.compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer text.Close()
	f.name, f.declared = strings.TrimSuffix(f.name, ".zst"), 0
	return u.add(f, u.inflating(text), depth)
}

// windowOf goes by the first frame. The decoder refuses a later one that needs more.
func windowOf(r *bufio.Reader) uint64 {
	var frame zstd.Header
	head, _ := r.Peek(zstd.HeaderMaxSize)
	if frame.Decode(head) == nil && frame.SingleSegment {
		return max(usualWindow, frame.FrameContentSize)
	}
	return max(usualWindow, frame.WindowSize)
}

func windowTooLarge(f file) error {
	return refusal.TooLarge.Errorf("%s needs a larger zstd window than the server allows: compress it without --long or --ultra", f.title())
}

func (u *unpacker) tar(f file, r io.Reader, depth int) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a compression around the archive lies at its very end.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		mode := header.FileInfo().Mode()
		if header.Typeflag == tar.TypeLink {
			mode = fs.ModeSymlink
		}
		// The holes of a sparse file are inflated too, and may be no part of any log.
		content := io.Reader(archive)
		if header.Typeflag == tar.TypeGNUSparse || len(header.PAXRecords) > 0 {
			content = u.holes.limit(archive)
		}
		if err := u.entry(f, file{name: header.Name, declared: header.Size}, mode, content, depth); err != nil {
			return err
		}
	}
}

func (u *unpacker) zip(f file, r io.Reader, depth int) error {
	// A zip's directory is at its end, so it cannot be read as it arrives.
	whole, err := u.spool.add(r)
	if err != nil {
		return err
	}
	members, err := u.zipMembers(f, whole)
	if err != nil {
		return err
	}
	for _, member := range members {
		content, err := member.Open()
		if err != nil {
			return err
		}
		entry := file{name: member.Name, declared: int64(min(member.UncompressedSize64, math.MaxInt64))}
		err = u.entry(f, entry, member.Mode(), u.inflating(content), depth)
		if err = cmp.Or(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// zipMembers refuses all that the directory alone shows to be wrong.
func (u *unpacker) zipMembers(f file, whole span) ([]*zip.File, error) {
	directory := budget{maxZipDirectory, refusal.TooLarge.Errorf("the list of files in %s is longer than %d MiB: an upload may hold %d files",
		f.title(), maxZipDirectory>>20, u.Limits.Files)}
	archive, err := zip.NewReader(budgetReaderAt{whole.open(), &directory}, whole.size)
	if err != nil {
		return nil, err
	}
	directory.left = math.MaxInt64
	if u.entries+len(archive.File) > u.Limits.Files {
		return nil, u.Limits.tooManyFiles()
	}
	packed, unpacked := uint64(whole.size), uint64(u.inflated.left)
	for _, member := range archive.File {
		switch encrypted := member.Flags&1 != 0; {
		case encrypted:
			return nil, refusal.Invalid.Errorf("%s is encrypted: send it without a password", f.title())
		case member.UncompressedSize64 > unpacked:
			return nil, u.Limits.tooManyBytes()
		case member.CompressedSize64 > packed:
			// Entries that share their data would have it read once for each.
			return nil, errors.New("its entries overlap")
		}
		packed, unpacked = packed-member.CompressedSize64, unpacked-member.UncompressedSize64
	}
	return archive.File, nil
}

type budgetReaderAt struct {
	source io.ReaderAt
	budget *budget
}

func (r budgetReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.budget.spend(len(p)); err != nil {
		return 0, err
	}
	return r.source.ReadAt(p, offset)
}
