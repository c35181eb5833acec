package bundle

import (
	"io"
	"runtime"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

// Limits bound one upload.
type Limits struct {
	// Bytes is the size of all its files once unpacked.
	Bytes int64
	// Files counts the parts of a form and the entries of archives.
	Files int
	// Depth counts the archives and compressions around a file.
	Depth int
}

// DefaultLimits are those of a server.
var DefaultLimits = Limits{Bytes: 1 << 30, Files: 10_000, Depth: 6}

// framingPerFile allows for the headers and padding of archives and forms.
const framingPerFile = 4 << 10

// framed is the size of the largest body.
func (l Limits) framed() int64 { return l.Bytes + int64(l.Files)*framingPerFile }

// CheckSize refuses a body whose declared length is too large, so that it need not be read.
func (l Limits) CheckSize(size int64) error {
	if size > l.framed() {
		return l.tooManyBytes()
	}
	return nil
}

func (l Limits) tooManyBytes() error {
	return refusal.TooLarge.Errorf("the upload is larger than %d MiB once unpacked: send fewer or shorter logs in one run", l.Bytes>>20)
}

func (l Limits) tooManyFiles() error {
	return refusal.TooLarge.Errorf("the upload holds more than %d files: leave out those that are not logs", l.Files)
}

// budget is a number of bytes that several readers share.
type budget struct {
	left     int64
	exceeded error
}

func (b *budget) spend(n int) error {
	if b.left -= int64(n); b.left < 0 {
		return b.exceeded
	}
	return nil
}

func (b *budget) limit(r io.Reader) io.Reader { return budgetReader{r, b} }

type budgetReader struct {
	source io.Reader
	budget *budget
}

func (r budgetReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if exceeded := r.budget.spend(n); exceeded != nil {
		return 0, exceeded
	}
	return n, err
}

// yieldingReader lets other requests run between its reads. Hundreds of uploads that each inflated for
// a whole time slice would hold up a page for seconds.
type yieldingReader struct{ io.Reader }

func (r yieldingReader) Read(p []byte) (int, error) {
	runtime.Gosched()
	return r.Reader.Read(p)
}
