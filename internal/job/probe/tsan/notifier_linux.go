package tsan

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// notifier is an inotify descriptor, and the goroutine that reads it.
type notifier struct {
	fd     int
	ending [2]int
	finish func()
}

type eventHandler func(watch int32, mask uint32, name string)

func newNotifier() (*notifier, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	n := &notifier{fd: fd}
	if err := unix.Pipe2(n.ending[:], unix.O_CLOEXEC); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return n, nil
}

func (n *notifier) start(ctx context.Context, handle eventHandler) {
	var running sync.WaitGroup
	running.Go(func() { n.run(handle) })
	n.finish = sync.OnceFunc(func() {
		_ = unix.Close(n.ending[1])
		running.Wait()
		_ = unix.Close(n.ending[0])
		// Closing an inotify descriptor waits for the kernel, for some milliseconds.
		go func() { _ = unix.Close(n.fd) }()
	})
	context.AfterFunc(ctx, n.finish)
}

// stop returns once the events so far are handled. The notifier may be nil.
func (n *notifier) stop() {
	if n != nil {
		n.finish()
	}
}

// run blocks in poll, not in Go's scheduler: a short process lives for a few milliseconds.
func (n *notifier) run(handle eventHandler) {
	buffer := make([]byte, 1<<16)
	for stopping := false; ; {
		if length, err := unix.Read(n.fd, buffer); err == nil {
			eachEvent(buffer[:length], handle)
			continue
		}
		if stopping {
			return
		}
		waits := []unix.PollFd{{Fd: int32(n.fd), Events: unix.POLLIN}, {Fd: int32(n.ending[0]), Events: unix.POLLIN}}
		_, err := unix.Poll(waits, -1)
		stopping = waits[1].Revents != 0 || err != nil && !errors.Is(err, unix.EINTR)
	}
}

func eachEvent(events []byte, handle eventHandler) {
	for len(events) >= unix.SizeofInotifyEvent {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		handle(int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:]), name)
		events = events[end:]
	}
}
