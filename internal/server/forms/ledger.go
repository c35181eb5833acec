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

	"github.com/racedesk/racedesk/internal/text/refusal"
)

const (
	maxNotices = 10_000
	// moment is how long a browser may take to follow a redirect, or to send the second half of a double click.
	moment = 30 * time.Second
)

// Digest stands for a reader, or for a submission of theirs.
type Digest [sha256.Size]byte

// DigestOf covers where a parsed form was sent, and all that is in it. With the stamp, it is the same only for a
// repeat: other content, or the same from a page that was loaded again, gives another.
func DigestOf(request *http.Request) (Digest, error) {
	hash := sha256.New()
	_, err := fmt.Fprintln(hash, request.URL.RequestURI(), request.PostForm.Encode())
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

// Journal stores submissions, so that a restart forgets none.
type Journal interface {
	// BeginSubmission stores one that is new. For one that is known, it returns the location that it ended with, if any.
	BeginSubmission(digest []byte) (location string, known bool, err error)
	// EndSubmission forgets one that has no location.
	EndSubmission(digest []byte, location string)
}

// Ledger knows where the submissions that acted led. A notice may hold a secret, and may soon be untrue, so it keeps
// only each reader's last, in memory, and only for a moment.
type Ledger struct {
	journal Journal
	mu      sync.Mutex
	running map[Digest]chan struct{}
	last    map[Digest]Outcome
}

// NewLedger makes a ledger that holds no notice.
func NewLedger(journal Journal) *Ledger {
	return &Ledger{journal: journal, running: map[Digest]chan struct{}{}, last: map[Digest]Outcome{}}
}

// Once calls act, unless the submission has acted before: then it returns the location that act gave. It waits for a
// twin that is under way. When act gives none, nothing was done, and a repeat is tried again.
func (l *Ledger) Once(ctx context.Context, submission Digest, act func() (location string)) (earlier string, err error) {
	unlock, err := l.lock(ctx, submission)
	if err != nil {
		return "", err
	}
	defer unlock()
	// It is stored first, so that not even a crash lets it act twice.
	earlier, known, err := l.journal.BeginSubmission(submission[:])
	switch {
	case err != nil || earlier != "":
		return earlier, err
	case known:
		return "", refusal.Conflict.Errorf("this form was sent before, and the server was interrupted: see whether it took effect before you send it again")
	}
	l.journal.EndSubmission(submission[:], act())
	return "", nil
}

func (l *Ledger) lock(ctx context.Context, submission Digest) (unlock func(), err error) {
	for {
		l.mu.Lock()
		twin := l.running[submission]
		if twin == nil {
			l.running[submission] = make(chan struct{})
		}
		l.mu.Unlock()
		if twin == nil {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				close(l.running[submission])
				delete(l.running, submission)
			}, nil
		}
		select {
		case <-twin:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *Ledger) forget(now time.Time) {
	maps.DeleteFunc(l.last, func(_ Digest, held Outcome) bool { return now.Sub(held.At) >= moment })
}

// Hold keeps an outcome's notice for the reader's next visit to its location.
func (l *Ledger) Hold(reader Digest, outcome Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.forget(outcome.At); len(l.last) < maxNotices {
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
