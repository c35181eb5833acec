package ingest

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// limits bound one upload.
type limits struct {
	// Bytes is the size of all its files once unpacked.
	Bytes int64
	// Files counts the parts of a form and the entries of archives.
	Files int
	// Depth counts the archives and compressions around a file.
	Depth int
}

var defaultLimits = limits{Bytes: 1 << 30, Files: 10_000, Depth: 6}

const (
	// framingPerFile allows for the headers and padding of archives and forms.
	framingPerFile = 4 << 10
	maxZstdWindow  = 128 << 20
	maxNameLength  = 300
	tarMagicAt     = 257
)

// The parts of a multipart upload.
const (
	logField    = "log"
	recordField = "record"
	policyField = "policy"
)

// file is a file of an upload that is no archive.
type file struct {
	span
	name string
	// field is the name of the form's part, for a file that was sent as one.
	field string
	// archived files came among others, so they need not be logs.
	archived bool
	// compressed is the hash of a file as it came, if it was compressed.
	compressed hash.Hash
}

// unpacker takes a body apart, telling formats by their content and never by a name or a header.
type unpacker struct {
	store   *store.Store
	limits  limits
	spool   *spool
	files   []file
	skipped []triage.SkippedFile
	entries int
	// inflated also counts what is thrown away, so that a bomb of padding stops too.
	received, inflated, kept budget
}

func newUnpacker(st *store.Store, limits limits) (*unpacker, error) {
	spool, err := newSpool(st)
	exceeded := tooLarge("the upload is larger than %d MiB once unpacked: send fewer or shorter logs in one run", limits.Bytes>>20)
	framed := budget{limits.Bytes + int64(limits.Files)*framingPerFile, exceeded}
	return &unpacker{
		store: st, limits: limits, spool: spool,
		received: framed, inflated: framed, kept: budget{limits.Bytes, exceeded},
	}, err
}

func (u *unpacker) body(body io.Reader, contentType string) error {
	body = u.received.limit(body)
	kind, parameters, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(kind, "multipart/") {
		return u.add(file{}, body, 0)
	}
	return blame("the multipart form", u.form(multipart.NewReader(body, parameters["boundary"])))
}

func (u *unpacker) form(form *multipart.Reader) error {
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut off.
			return nil
		}
		if err = cmp.Or(err, u.countEntry()); err != nil {
			return err
		}
		field := part.FormName()
		if part.FileName() == "" && field != logField && field != recordField && field != policyField {
			return malformed("the form has a field %q: its parts are record, policy and log, and all else goes in the query", field)
		}
		if err := u.add(file{name: cleanName(part.FileName()), field: field}, part, 0); err != nil {
			return err
		}
	}
}

func (u *unpacker) countEntry() error {
	if u.entries++; u.entries > u.limits.Files {
		return tooLarge("the upload holds more than %d files: leave out those that are not logs", u.limits.Files)
	}
	return nil
}

func (u *unpacker) add(f file, content io.Reader, depth int) error {
	if depth > u.limits.Depth {
		return tooLarge("%s is packed more than %d levels deep", f.title(), u.limits.Depth)
	}
	r := bufio.NewReader(content)
	head, err := r.Peek(tarMagicAt + 8)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		err = u.gzip(f, r, depth+1)
	case isZstd(head):
		err = u.zstd(f, r, depth+1)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		err = u.zip(f, r, depth+1)
	case isTar(head):
		err = u.tar(f, r, depth+1)
	default:
		f.span, err = u.spool.add(u.kept.limit(r))
		u.files = append(u.files, f)
	}
	return blame(f.title(), err)
}

// isZstd also knows the skippable frame that pzstd starts with.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0x28, 0xb5, 0x2f, 0xfd}) || bytes.HasPrefix(head, []byte{0x50, 0x2a, 0x4d, 0x18})
}

func isTar(head []byte) bool {
	magic := head[min(len(head), tarMagicAt):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

func (u *unpacker) gzip(f file, r io.Reader, depth int) error {
	f.compressed = sha256.New()
	text, err := gzip.NewReader(io.TeeReader(r, f.compressed))
	if err != nil {
		return err
	}
	f.name = strings.TrimSuffix(f.name, ".gz")
	return u.add(f, u.inflated.limit(text), depth)
}

func (u *unpacker) zstd(f file, r io.Reader, depth int) error {
	f.compressed = sha256.New()
	text, err := zstd.NewReader(io.TeeReader(r, f.compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return err
	}
	defer text.Close()
	f.name = strings.TrimSuffix(f.name, ".zst")
	return u.add(f, u.inflated.limit(text), depth)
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
		if err := u.entry(f, header.Name, mode, archive, depth); err != nil {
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
	archive, err := zip.NewReader(whole.open(), whole.size)
	if err != nil {
		return err
	}
	for _, member := range archive.File {
		if encrypted := member.Flags&1 != 0; encrypted {
			return unusable("%s is encrypted: send it without a password", f.title())
		}
		content, err := member.Open()
		if err != nil {
			return err
		}
		err = u.entry(f, member.Name, member.Mode(), u.inflated.limit(content), depth)
		if err = cmp.Or(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) entry(archive file, name string, mode fs.FileMode, content io.Reader, depth int) error {
	if err := u.countEntry(); err != nil || mode.IsDir() {
		return err
	}
	name = cleanName(path.Join(archive.name, cleanName(name)))
	if !mode.IsRegular() {
		u.skipped = append(u.skipped, triage.SkippedFile{Name: name, Reason: "it is a link or a special file"})
		return nil
	}
	return u.add(file{name: name, archived: true}, content, depth)
}

// cleanName gives a relative name with forward slashes. A long one keeps its end, which says most.
func cleanName(name string) string {
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:]
	return strings.ToValidUTF8(name[max(0, len(name)-maxNameLength):], "\uFFFD")
}

func (f file) title() string {
	switch {
	case f.name != "":
		return f.name
	case f.field != "":
		return fmt.Sprintf("the %s part", f.field)
	default:
		return "the body"
	}
}
