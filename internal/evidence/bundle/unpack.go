package bundle

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const maxNameLength = 300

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
	// declared is the size that its sender or its archive gave, if any.
	declared int64
}

// unpacker takes a body apart, telling formats by their content and never by a name or a header.
type unpacker struct {
	Options
	ctx     context.Context
	spool   *spool
	files   []file
	skipped []triage.SkippedFile
	entries int
	// windows adds up those of the zstd decoders that are open.
	windows uint64
	// All but kept also count what is thrown away, so that a bomb of padding stops too.
	received, inflated, holes, kept budget
}

func newUnpacker(ctx context.Context, options Options) *unpacker {
	exceeded := options.Limits.tooManyBytes()
	framed := budget{options.Limits.framed(), exceeded}
	return &unpacker{
		Options: options, ctx: ctx, spool: newSpool(options.ScratchFile, options.ScratchSpace),
		received: framed, inflated: framed, holes: framed, kept: budget{options.Limits.Bytes, exceeded},
	}
}

func (u *unpacker) body(body io.Reader) error {
	body = u.received.limit(body)
	kind, parameters, _ := mime.ParseMediaType(u.ContentType)
	if !strings.HasPrefix(kind, "multipart/") {
		return u.add(file{declared: u.Size}, body, 0)
	}
	return blame("the multipart form", u.form(multipart.NewReader(body, parameters["boundary"])))
}

func (u *unpacker) form(form *multipart.Reader) error {
	hasAncestry := false
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut off.
			return nil
		}
		if err != nil {
			return err
		}
		field := clip(part.FormName())
		// The client adds this part by itself, so it does not use up one of the user's files.
		if field == evidence.AncestryField && !hasAncestry {
			hasAncestry = true
		} else if err := u.countEntry(); err != nil {
			return err
		}
		if part.FileName() == "" && !slices.Contains([]string{logField, recordField, policyField, evidence.AncestryField}, field) {
			return refusal.Malformed.Errorf("the form has a field %q: its parts are record, policy, ancestry and log, and all else goes in the query", field)
		}
		if err := u.add(file{name: cleanName(part.FileName()), field: field}, part, 0); err != nil {
			return err
		}
	}
}

func (u *unpacker) countEntry() error {
	if u.entries++; u.entries > u.Limits.Files {
		return u.Limits.tooManyFiles()
	}
	return nil
}

func (u *unpacker) add(f file, content io.Reader, depth int) error {
	if depth > u.Limits.Depth {
		return refusal.TooLarge.Errorf("%s is packed more than %d levels deep", f.title(), u.Limits.Depth)
	}
	r := bufio.NewReader(content)
	head, err := r.Peek(tarMagicAt + 8)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case text.IsGzip(head):
		err = u.gzip(f, r, depth+1)
	case text.IsZstd(head):
		err = u.zstd(f, r, depth+1)
	case isZip(head):
		err = u.zip(f, r, depth+1)
	case isTar(head):
		err = u.tar(f, r, depth+1)
	case f.declared > u.kept.left:
		err = u.kept.exceeded
	default:
		f.span, err = u.spool.add(u.kept.limit(r))
		u.files = append(u.files, f)
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return windowTooLarge(f)
	}
	return blame(f.title(), err)
}

func (u *unpacker) entry(archive, f file, mode fs.FileMode, content io.Reader, depth int) error {
	if err := cmp.Or(u.ctx.Err(), u.countEntry()); err != nil || mode.IsDir() {
		return err
	}
	f.name, f.archived = cleanName(path.Join(archive.name, cleanName(f.name))), true
	if !mode.IsRegular() {
		u.skipped = append(u.skipped, triage.SkippedFile{Name: f.name, Reason: "it is a link or a special file"})
		return nil
	}
	return u.add(f, content, depth)
}

// cleanName gives a relative name with forward slashes.
func cleanName(name string) string {
	return clip(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
}

// clip keeps the end of a long name, which says most, and lets go of the memory of the rest.
func clip(name string) string {
	if len(name) > maxNameLength {
		name = "..." + name[len(name)-maxNameLength:]
	}
	return strings.Clone(strings.ToValidUTF8(name, "\uFFFD"))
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
