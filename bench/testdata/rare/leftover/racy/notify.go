// Package leftover sends notifications in the background.
package leftover

import (
	"strings"
	"sync"
)

var prefix = "[app] "

var outbox struct {
	sync.Mutex
	lines []string
}

func Format(msg string) string {
	// Race: a goroutine from an earlier test may get here after prefix changes.
	return prefix + strings.TrimSpace(msg)
}

func Notify(msg string) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		line := Format(msg)
		outbox.Lock()
		outbox.lines = append(outbox.lines, line)
		outbox.Unlock()
	}()
	return done
}

func Reset() {
	outbox.Lock()
	outbox.lines = nil
	outbox.Unlock()
}
