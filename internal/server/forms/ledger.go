package forms

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// remembered is how many submissions a ledger knows again, and how many notices it holds.
	remembered = 10_000
	// moment is how long a browser may take to follow a redirect, or to send the second half of a double click.
	moment = 30 * time.Second
)

// Digest stands for a reader, or for a submission of theirs.
type Digest [sha256.Size]byte

// DigestOf covers who sent a parsed form, where to, and all that is in it. With the stamp, it is the same only for a
// repeat: other content, or the same from a page that was loaded again, gives another.
func DigestOf(reader Digest, request *http.Request) (Digest, error) {
	hash := sha256.New()
	_, err := fmt.Fprintln(hash, reader, request.URL.RequestURI(), request.PostForm.Encode())
	if form := request.MultipartForm; form != nil {
		for _, name := range slices.Sorted(maps.Keys(form.File)) {
			for _, header := range form.File[name] {
				file, failure := header.Open()
				if failure != nil {
					return Digest{}, failure
				}
				_, nameErr := fmt.Fprintf(hash, "%q %q %d\n", name, header.Filename, header.Size)
				_, failure = io.Copy(hash, file)
				err = errors.Join(err, nameErr, failure, file.Close())
			}
		}
	}
	return Digest(hash.Sum(nil)), err
}

// Outcome is how a submission that acted was answered.
type Outcome struct {
	Submission Digest
	// Location is where the browser was sent, and Notice is the HTML to show there.
	Location, Notice string
	At               time.Time
	shown            bool
}

// Ledger remembers, in memory, where the latest submissions that acted led. A notice may hold a secret, and may soon
// be untrue, so it keeps only each reader's last, and only for a moment.
type Ledger struct {
	mu      sync.Mutex
	running map[Digest]chan struct{}
	acted   map[Digest]string
	// order holds the keys of acted, oldest first.
	order []Digest
	last  map[Digest]Outcome
}

// NewLedger makes an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{running: map[Digest]chan struct{}{}, acted: map[Digest]string{}, last: map[Digest]Outcome{}}
}

// Once calls act, unless the submission has acted before: then it returns the location that act gave. It waits for a
// twin that is under way. When act gives none, nothing was done, and a repeat is tried again.
func (l *Ledger) Once(ctx context.Context, submission Digest, act func() (location string)) (earlier string, err error) {
	for {
		l.mu.Lock()
		location, acted := l.acted[submission]
		twin := l.running[submission]
		if !acted && twin == nil {
			l.running[submission] = make(chan struct{})
		}
		l.mu.Unlock()
		switch {
		case acted:
			return location, nil
		case twin == nil:
			l.run(submission, act)
			return "", nil
		}
		select {
		case <-twin:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (l *Ledger) run(submission Digest, act func() string) {
	var location string
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if location != "" {
			l.acted[submission], l.order = location, append(l.order, submission)
		}
		if len(l.order) > remembered {
			delete(l.acted, l.order[0])
			l.order = l.order[1:]
		}
		close(l.running[submission])
		delete(l.running, submission)
	}()
	location = act()
}

func (l *Ledger) forget(now time.Time) {
	maps.DeleteFunc(l.last, func(_ Digest, held Outcome) bool { return now.Sub(held.At) >= moment })
}

// Hold keeps an outcome's notice for the reader's next visit to its location.
func (l *Ledger) Hold(reader Digest, outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.forget(outcome.At); len(l.last) < remembered {
		l.last[reader] = outcome
	}
}

// HoldAgain is for a repeat. It reports whether that is the second half of a double click, which keeps the reader
// from seeing the first answer. The notice then waits for them once more.
func (l *Ledger) HoldAgain(reader, submission Digest, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget(now)
	held, found := l.last[reader]
	if !found || held.Submission != submission {
		return false
	}
	held.shown = false
	l.last[reader] = held
	return true
}

// Take returns, once, the notice that waits for the reader at a path, and the anchor that they were sent to.
func (l *Ledger) Take(reader Digest, path string, now time.Time) (notice, anchor string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget(now)
	held := l.last[reader]
	location, err := url.Parse(held.Location)
	if err != nil || location.Path != path || held.shown {
		return "", ""
	}
	held.shown = true
	l.last[reader] = held
	return held.Notice, location.Fragment
}
