package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

// timeouts say how slow a client may be. None bounds a transfer that keeps moving.
type timeouts struct {
	header, idle time.Duration
	// read is how far a body may fall behind leastRate, and so also how long it may send nothing.
	read time.Duration
	// piped is the same for an upload from a pipe, since a test may print nothing for long.
	piped time.Duration
	// write is how long a client may take over each writeChunk of an answer.
	write time.Duration
	// linger is how long the rest of a refused body is read.
	linger time.Duration
	// drain is how long the requests in flight have once the server is told to stop.
	drain time.Duration
}

var defaultTimeouts = timeouts{
	header: 10 * time.Second, idle: 2 * time.Minute, read: 20 * time.Second, piped: time.Hour, write: 30 * time.Second,
	linger: 10 * time.Second, drain: 5 * time.Minute,
}

const (
	// leastRate is in bytes a second.
	leastRate  = 1 << 10
	writeChunk = 32 << 10
)

// ServeHTTP gives a request the deadlines that cut a slow client off. Only the time that is spent
// waiting for the client counts, and never the server's own.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	body := &pacedBody{ReadCloser: r.Body, control: control, most: s.timeouts.read, credit: s.timeouts.read, ended: r.ContentLength == 0}
	answer := &pacedWriter{ResponseWriter: w, control: control, timeout: s.timeouts.write, body: body}
	// It is a copy, since net/http goes by the type of its own request's body.
	paced := r.WithContext(r.Context())
	paced.Body = body
	defer func() {
		// These cover what net/http itself sends and reads once the handler has returned.
		_ = control.SetWriteDeadline(time.Now().Add(s.timeouts.write))
		if !body.ended {
			_ = control.SetReadDeadline(time.Now())
		}
	}()
	s.echo.ServeHTTP(answer, paced)
	if answer.refusal != nil && answer.sendRefusal() == nil && !body.broken {
		s.linger(r, control)
	}
}

// linger reads on after a refusal. Many clients read no answer until they have sent all, and to close
// a connection with unread data resets it, which takes the answer away.
func (s *Server) linger(r *http.Request, control *http.ResponseController) {
	if leave, err := s.limiters.lingering.Enter(r.Context()); err == nil {
		defer leave()
		_ = control.SetReadDeadline(time.Now().Add(s.timeouts.linger))
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// pacedBody spends its credit while it waits, and earns some back with each byte.
type pacedBody struct {
	io.ReadCloser
	control       *http.ResponseController
	credit, most  time.Duration
	ended, broken bool
}

// awaitPipe reports whether a request's body may come from a job that is still running, as with curl -T -,
// and then gives it the time for that. A form is made from files, even where its length is not known.
func (s *Server) awaitPipe(request *http.Request) bool {
	body, paced := request.Body.(*pacedBody)
	if !paced || request.ContentLength >= 0 || strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		return false
	}
	body.credit, body.most = s.timeouts.piped, s.timeouts.piped
	return true
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	start := time.Now()
	_ = b.control.SetReadDeadline(start.Add(b.credit))
	n, err := b.ReadCloser.Read(p)
	b.credit = min(b.most, b.credit-time.Since(start)+time.Duration(n)*time.Second/leastRate)
	b.ended = errors.Is(err, io.EOF)
	if b.broken = err != nil && !b.ended; !b.broken {
		// HTTP/2 would act on a deadline that passes between two reads.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

// bodyRefusal explains why a body could not be read. what starts the message about its content.
func bodyRefusal(what string, err error) error {
	if long, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return bodyTooLarge(long.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusal.Timeout.Errorf("the body stalled, or came too slowly, before its end")
	}
	return refusal.Malformed.Errorf("%s: %v", what, err)
}

func bodyTooLarge(limit int64) error {
	return refusal.TooLarge.Errorf("the body is larger than the %d MiB that this route takes", limit>>20)
}

type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	body    *pacedBody
	status  int
	// refusal holds back an error that comes before the body's end. It is sent with its length, so
	// that the client has all of it while the server lingers.
	refusal *bytes.Buffer
}

func (w *pacedWriter) WriteHeader(status int) {
	if w.status = status; !w.body.ended {
		// Otherwise net/http would wait for the rest of the body before it sends anything.
		w.Header().Set("Connection", "close")
		if status >= http.StatusBadRequest {
			w.refusal = &bytes.Buffer{}
			return
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	if w.refusal != nil {
		return w.refusal.Write(p)
	}
	for written < len(p) && err == nil {
		err = w.inTime(func() error {
			n, err := w.ResponseWriter.Write(p[written:min(len(p), written+writeChunk)])
			written += n
			return err
		})
	}
	return written, err
}

// FlushError is what http.ResponseController looks for.
func (w *pacedWriter) FlushError() error { return w.inTime(w.control.Flush) }

func (w *pacedWriter) inTime(send func() error) error {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout))
	err := send()
	if err == nil {
		_ = w.control.SetWriteDeadline(time.Time{})
	}
	return err
}

func (w *pacedWriter) sendRefusal() error {
	text := w.refusal.Bytes()
	w.refusal = nil
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.ResponseWriter.WriteHeader(w.status)
	_, err := w.Write(text)
	return errors.Join(err, w.FlushError())
}
