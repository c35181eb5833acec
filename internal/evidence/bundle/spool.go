package bundle

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/racedesk/racedesk/internal/system/admit"
)

const (
	spoolMemory = 64 << 10
	// ownScratch is what an upload may use however much the others do, so that small ones always get in.
	ownScratch = 4 << 20
)

var spoolBuffers = sync.Pool{New: func() any { return new([spoolMemory]byte) }}

// spool holds the files of an upload end to end, in memory while they are short and then in one
// scratch file. No name from an upload ever becomes a path, so none can escape.
type spool struct {
	create func() (*os.File, error)
	// shared is the scratch space of all uploads, of which this one has borrowed some. It may be nil.
	shared   *semaphore.Weighted
	borrowed int64
	// buffer holds the content until there is a file, and from then on carries it there.
	buffer *[spoolMemory]byte
	file   *os.File
	size   int64
}

// span is one file in a spool.
type span struct {
	spool        *spool
	offset, size int64
	sum          [sha256.Size]byte
}

func (s span) open() *io.SectionReader { return io.NewSectionReader(s.spool, s.offset, s.size) }

func newSpool(create func() (*os.File, error), shared *semaphore.Weighted) *spool {
	return &spool{create: create, shared: shared, buffer: spoolBuffers.Get().(*[spoolMemory]byte)}
}

func (s *spool) add(r io.Reader) (span, error) {
	added, hash := span{spool: s, offset: s.size}, sha256.New()
	for r = io.TeeReader(r, hash); ; {
		if err := s.take(r); err == io.EOF { //nolint:errorlint // A wrapped EOF is a file that was cut off.
			break
		} else if err != nil {
			return added, err
		}
	}
	added.size, added.sum = s.size-added.offset, [sha256.Size]byte(hash.Sum(nil))
	return added, nil
}

// take reads once.
func (s *spool) take(r io.Reader) error {
	if s.file == nil && s.size < spoolMemory {
		n, err := r.Read(s.buffer[s.size:])
		s.size += int64(n)
		return err
	}
	if s.file == nil {
		return s.moveToDisk()
	}
	n, readErr := r.Read(s.buffer[:])
	if lacking := s.size + int64(n) - ownScratch - s.borrowed; lacking > 0 && s.shared != nil {
		// To wait for space while holding some could stop every upload. A refusal frees it for the rest.
		if !s.shared.TryAcquire(lacking) {
			return admit.Busy("other large uploads")
		}
		s.borrowed += lacking
	}
	if _, err := s.file.Write(s.buffer[:n]); err != nil {
		return err
	}
	s.size += int64(n)
	return readErr
}

func (s *spool) moveToDisk() (err error) {
	if s.file, err = s.create(); err != nil {
		return err
	}
	// The text is not redacted yet. With no name it cannot outlive the process, or reach a backup.
	_ = os.Remove(s.file.Name())
	_, err = s.file.Write(s.buffer[:s.size])
	return err
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.buffer[:s.size]).ReadAt(p, offset)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		// Windows does not remove a file that is open.
		_ = os.Remove(s.file.Name())
	}
	if s.borrowed > 0 {
		s.shared.Release(s.borrowed)
	}
	spoolBuffers.Put(s.buffer)
}
