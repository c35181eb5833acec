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
	// Location is where the browser was sent, and Notice is the HTML to show there.
	Location, Notice string
	At               time.Time
}

// Fresh reports whether the outcome's notice may still be on its way to the reader.
func (o Outcome) Fresh(now time.Time) bool { return now.Sub(o.At) < moment }

// Ledger remembers, in memory, the latest submissions that acted and the notices that wait for their readers.
type Ledger struct {
	mu      sync.Mutex
	running map[Digest]chan struct{}
	acted   map[Digest]Outcome
	// order holds the keys of acted, oldest first.
	order   []Digest
	waiting map[Digest]Outcome
}

// NewLedger makes an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{running: map[Digest]chan struct{}{}, acted: map[Digest]Outcome{}, waiting: map[Digest]Outcome{}}
}

// Once calls act, unless the submission has acted before: then it returns that outcome. It waits for a twin that is
// under way. When act returns nil, nothing was done, and a repeat is tried again.
func (l *Ledger) Once(ctx context.Context, submission Digest, act func() *Outcome) (earlier *Outcome, err error) {
	for {
		l.mu.Lock()
		outcome, acted := l.acted[submission]
		twin := l.running[submission]
		if !acted && twin == nil {
			l.running[submission] = make(chan struct{})
		}
		l.mu.Unlock()
		switch {
		case acted:
			return &outcome, nil
		case twin == nil:
			l.run(submission, act)
			return nil, nil
		}
		select {
		case <-twin:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *Ledger) run(submission Digest, act func() *Outcome) {
	var outcome *Outcome
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if outcome != nil {
			l.acted[submission], l.order = *outcome, append(l.order, submission)
		}
		if len(l.order) > remembered {
			delete(l.acted, l.order[0])
			l.order = l.order[1:]
		}
		close(l.running[submission])
		delete(l.running, submission)
	}()
	outcome = act()
}

// Hold keeps an outcome's notice for the reader's next visit to its location.
func (l *Ledger) Hold(reader Digest, outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.waiting, func(_ Digest, held Outcome) bool { return !held.Fresh(outcome.At) })
	if outcome.Notice == "" {
		delete(l.waiting, reader)
	} else if len(l.waiting) < remembered {
		l.waiting[reader] = outcome
	}
}

// Take returns, once, the notice that waits for the reader at a path, and the anchor that they were sent to.
func (l *Ledger) Take(reader Digest, path string, now time.Time) (notice, anchor string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.waiting[reader]
	location, err := url.Parse(held.Location)
	if err != nil || location.Path != path || !held.Fresh(now) {
		return "", ""
	}
	delete(l.waiting, reader)
	return held.Notice, location.Fragment
}
