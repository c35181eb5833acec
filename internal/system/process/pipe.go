package process

import (
	"io"
	"os"
	"time"
)

// pipe carries a child's output to a writer. Unlike the one in os/exec, it neither waits for ever
// on a grandchild that holds it open nor drops what a slow writer has not taken yet.
type pipe struct {
	reader, writer *os.File
	identity       os.FileInfo
	sink           io.Writer
	// err is the sink's first. The pipe is still emptied after it, so that the child never blocks.
	err  error
	done chan struct{}
}

func newPipe(sink io.Writer) (*pipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipe{reader: reader, writer: writer, sink: sink, done: make(chan struct{})}
	p.identity, _ = writer.Stat()
	go func() {
		defer close(p.done)
		_, _ = io.Copy(p, reader)
	}()
	return p, nil
}

func (p *pipe) Write(data []byte) (int, error) {
	if p.err == nil && p.sink != nil {
		_, p.err = p.sink.Write(data)
	}
	return len(data), nil
}

// started gives up this process's hold on the writing end.
func (p *pipe) started() { _ = p.writer.Close() }

// closesWithin reports whether every child lets go of the pipe in the given time.
func (p *pipe) closesWithin(limit time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(limit):
		return hungUp(p.reader)
	}
}

// finish passes on what the pipe holds now, and closes it.
func (p *pipe) finish() error {
	if p.reader.SetReadDeadline(time.Now()) != nil {
		// The pipes of Windows have no deadlines, but closing one ends a read.
		p.closesWithin(flushGrace)
		_ = p.reader.Close()
	}
	<-p.done
	drain(p.reader, p)
	_ = p.reader.Close()
	return p.err
}
