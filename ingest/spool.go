package ingest

import (
	"crypto/sha256"
	"io"
	"os"

	"github.com/racedesk/racedesk/internal/store"
)

// spool holds the files of an upload end to end in one scratch file. No name from an upload ever
// becomes a path, so none can escape.
type spool struct {
	file *os.File
	size int64
}

// span is one file in a spool.
type span struct {
	file         *os.File
	offset, size int64
	sum          [sha256.Size]byte
}

func (s span) open() *io.SectionReader { return io.NewSectionReader(s.file, s.offset, s.size) }

func newSpool(st *store.Store) (*spool, error) {
	file, err := st.ScratchFile()
	if err != nil {
		return nil, err
	}
	// The text is not redacted yet. With no name it cannot outlive the process, or reach a backup.
	_ = os.Remove(file.Name())
	return &spool{file: file}, nil
}

func (s *spool) add(r io.Reader) (span, error) {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(s.file, hash), r)
	added := span{file: s.file, offset: s.size, size: size, sum: [sha256.Size]byte(hash.Sum(nil))}
	s.size += size
	return added, err
}

func (s *spool) close() {
	_ = s.file.Close()
	// Windows does not remove a file that is open.
	_ = os.Remove(s.file.Name())
}

// budget is a number of bytes that several readers share.
type budget struct {
	left     int64
	exceeded error
}

func (b *budget) limit(r io.Reader) io.Reader { return budgetReader{r, b} }

type budgetReader struct {
	source io.Reader
	budget *budget
}

func (r budgetReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.budget.left -= int64(n); r.budget.left < 0 {
		return 0, r.budget.exceeded
	}
	return n, err
}
