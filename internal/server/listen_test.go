package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

const (
	postRun   = "POST /api/v1/runs" + inShop
	postToken = "POST /api/v1/tokens" + inShop
	asAdmin   = "Authorization: Bearer " + apiAdmin
	// brief is a timeout that a test means to run out, and endless one that it must not depend on.
	brief   = 50 * time.Millisecond
	endless = time.Hour
)

// listening is a server behind Serve.
type listening struct {
	*apiServer
	stop    context.CancelFunc
	stopped func() error
}

func listen(t *testing.T, adjust func(*Server)) listening {
	t.Helper()
	a := newAPIServer(t, Config{})
	a.timeouts = timeouts{endless, endless, endless, endless, endless, endless, endless}
	adjust(a.Server)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	a.check(err)
	a.base = "http://" + listener.Addr().String()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- a.Serve(ctx, narrowListener{listener}) }()
	l := listening{a, stop, sync.OnceValue(func() error { return <-ended })}
	t.Cleanup(func() {
		// A connection that was opened ahead and never used would hold the stop up.
		http.DefaultTransport.(*http.Transport).CloseIdleConnections()
		_ = l.stopped()
	})
	return l
}

// narrowListener keeps the kernel from taking a whole answer that nobody reads.
type narrowListener struct{ net.Listener }

func (l narrowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		err = conn.(*net.TCPConn).SetWriteBuffer(64 << 10)
	}
	return conn, err
}

// wire is a client that sends and reads exactly what it is told to.
type wire struct {
	net.Conn
	l      listening
	reader *bufio.Reader
}

func (l listening) dial() wire {
	l.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(l.base, "http://"))
	l.check(err)
	l.t.Cleanup(func() { _ = conn.Close() })
	l.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	return wire{conn, l, bufio.NewReader(conn)}
}

func (l listening) begin(line string, length int, headers ...string) wire {
	l.t.Helper()
	w := l.dial()
	w.send(fmt.Sprintf("%s HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n%s\r\n", line, length, strings.Join(append(headers, ""), "\r\n")))
	return w
}

func (w wire) send(text string) {
	w.l.t.Helper()
	_, err := io.WriteString(w, text)
	w.l.check(err)
}

func (w wire) answer() (apiAnswer, error) {
	response, err := http.ReadResponse(w.reader, nil)
	if err != nil {
		return apiAnswer{}, err
	}
	body, err := io.ReadAll(response.Body)
	return apiAnswer{response.StatusCode, response.Header, string(body)}, errors.Join(err, response.Body.Close())
}

func (w wire) expect(status int, says string) {
	w.l.t.Helper()
	if answer, err := w.answer(); err != nil || answer.status != status || !strings.Contains(answer.body, says) {
		w.l.t.Fatalf("got %d %.200s, %v; want %d with %q", answer.status, answer.body, err, status, says)
	}
}

func (w wire) expectClosed() {
	w.l.t.Helper()
	if _, err := io.Copy(io.Discard, w.reader); errors.Is(err, os.ErrDeadlineExceeded) {
		w.l.t.Fatal("the server kept the connection open")
	}
}

func TestSlowSendersTimeOut(t *testing.T) {
	l := listen(t, func(s *Server) { s.timeouts.read = 4 * brief })
	for _, line := range []string{postRun, postToken} {
		l.begin(line, 1<<20, asAdmin).expect(http.StatusRequestTimeout, "stalled")

		dripping := l.begin(line, 1<<20, asAdmin)
		go func() {
			for err := error(nil); err == nil; time.Sleep(brief / 2) {
				_, err = io.WriteString(dripping, " ")
			}
		}()
		dripping.expect(http.StatusRequestTimeout, "too slowly")
	}
	l.must(http.StatusNotFound, "GET /api/v1/runs"+inShop, "")

	// Nobody reads the body of this one.
	unread := l.begin("GET /healthz", 100)
	unread.expect(http.StatusOK, "ok")
	unread.expectClosed()
}

// beginPipe starts an upload as curl -T - does.
func (l listening) beginPipe(headers string) wire {
	l.t.Helper()
	w := l.dial()
	w.send(postRun + " HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n" + asAdmin + "\r\n" + headers + "\r\n")
	w.expect(http.StatusContinue, "")
	return w
}

func TestAPipeFromARunningJobMayPause(t *testing.T) {
	l := listen(t, func(s *Server) { s.timeouts.read = brief })
	pipe := l.beginPipe("")
	// The pipe has been silent for longer than this form, when that times out.
	l.beginPipe("Content-Type: multipart/form-data; boundary=b\r\n").expect(http.StatusRequestTimeout, "stalled")
	log := testenv.RaceLog("Push")
	pipe.send(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(log), log))
	pipe.expect(http.StatusCreated, `"race_count":1`)

	listen(t, func(s *Server) { s.timeouts.piped = brief }).beginPipe("").expect(http.StatusRequestTimeout, "stalled")
}

func TestSilentConnectionsAreClosed(t *testing.T) {
	unfinished := listen(t, func(s *Server) { s.timeouts.header = brief }).dial()
	unfinished.send("GET /healthz HTTP/1.1\r\n")
	unfinished.expectClosed()

	idle := listen(t, func(s *Server) { s.timeouts.idle = brief }).begin("GET /healthz", 0)
	idle.expect(http.StatusOK, "ok")
	idle.expectClosed()
}

// pipeListener accepts connections in memory, whose deadlines follow a synctest bubble's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func TestSteadyTransfersOutlastTheTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{echo: echo.New(), log: slog.New(slog.DiscardHandler), timeouts: defaultTimeouts, maxConnections: 1}
		s.echo.POST("/", func(c echo.Context) error {
			body, err := io.ReadAll(c.Request().Body)
			return errors.Join(err, c.Blob(http.StatusOK, echo.MIMETextPlain, body))
		})
		listener := make(pipeListener)
		var serving sync.WaitGroup
		serving.Go(func() { _ = s.Serve(t.Context(), listener) })
		t.Cleanup(serving.Wait)
		client, served := net.Pipe()
		defer func() { _ = client.Close() }()
		listener <- served

		const steps = 70
		step, pause := strings.Repeat("x", writeChunk), min(s.timeouts.read, s.timeouts.write)/2
		w := wire{client, listening{apiServer: &apiServer{t: t}}, bufio.NewReader(client)}
		w.send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n", steps*len(step)))
		for range steps {
			time.Sleep(pause)
			w.send(step)
		}
		response, err := http.ReadResponse(w.reader, nil)
		w.l.check(err)
		defer func() { _ = response.Body.Close() }()
		for range steps {
			time.Sleep(pause)
			_, err := io.CopyN(io.Discard, response.Body, int64(len(step)))
			w.l.check(err)
		}
	})
}

func TestAClientThatNeverReadsLosesItsPlace(t *testing.T) {
	l := listen(t, func(s *Server) {
		s.timeouts.write, s.limiters.downloads = 10*brief, admit.NewLimiter("logs", 1, 1, endless)
	})
	l.must(http.StatusCreated, postRun, strings.Repeat(testenv.CleanLog, 20_000))
	l.must(http.StatusCreated, postRun, testenv.CleanLog)
	deaf := l.begin("GET /api/v1/runs/1/log", 0, asAdmin)
	_, err := deaf.reader.Peek(1)
	l.check(err)
	l.begin("GET /api/v1/runs/2/log", 0, asAdmin).expect(http.StatusOK, testenv.CleanLog)
	if _, err := deaf.answer(); err == nil {
		t.Error("a log that was cut off looks whole")
	}
}

func TestRefusalsReachTheClient(t *testing.T) {
	l := listen(t, func(*Server) {})
	// These are answered before a byte of the body is sent.
	l.begin(postRun, 1<<31-1, asAdmin).expect(http.StatusRequestEntityTooLarge, "larger than 1024 MiB")
	l.begin(postRun, 1<<31-1, asAdmin, "Expect: 100-continue").expect(http.StatusRequestEntityTooLarge, "larger than 1024 MiB")
	l.begin(postToken, maxBody+1, asAdmin).expect(http.StatusRequestEntityTooLarge, "larger than the 1 MiB")

	// This client reads nothing until it has sent more than any buffer holds.
	body := strings.Repeat("x", 32<<20)
	eager := l.begin(postRun, len(body))
	eager.send(body)
	eager.expect(http.StatusUnauthorized, "a token is needed")

	chunked := l.dial()
	chunked.send(postToken + " HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n" + asAdmin + "\r\n\r\n")
	chunked.send(fmt.Sprintf("%x\r\n\"%s\r\n0\r\n\r\n", len(body)+1, body))
	chunked.expect(http.StatusRequestEntityTooLarge, "larger than the 1 MiB")
}

func TestIdleConnectionsAreEvicted(t *testing.T) {
	l := listen(t, func(s *Server) { s.maxConnections = 3 })
	working := l.begin(postRun, len(testenv.CleanLog), asAdmin, "Expect: 100-continue")
	working.expect(http.StatusContinue, "")
	oldest, newer := l.dial(), l.dial()
	l.begin("GET /healthz", 0).expect(http.StatusOK, "ok")
	oldest.expectClosed()
	newer.send("GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
	newer.expect(http.StatusOK, "ok")
	working.send(testenv.CleanLog)
	working.expect(http.StatusCreated, "")
}

func TestAStopThatTakesTooLongSaysSo(t *testing.T) {
	l := listen(t, func(s *Server) { s.timeouts.drain = brief })
	stalled := l.begin(postRun, 100, asAdmin, "Expect: 100-continue")
	stalled.expect(http.StatusContinue, "")
	l.stop()
	if err := l.stopped(); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("Serve ended with %v", err)
	}
	stalled.expectClosed()
}
