// Package evidence reads a run's logs and record into what triage decides on, and keeps a run's folder.
package evidence

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Reader reads the logs of one run, in memory that does not grow with their size.
type Reader struct {
	// Redactor may be nil, for the built-in rules alone.
	Redactor *redact.Redactor
	// Marker is the record's completion marker, if any.
	Marker string

	logs    []triage.Log
	limiter reportLimiter
}

// Logs gives what the logs read so far show.
func (r *Reader) Logs() []triage.Log { return r.logs }

// Read takes one log as it was received, in any encoding that parsers.Decode knows, and writes its
// redacted text to redacted. After parsers.ErrBinary the Reader is as it was before.
func (r *Reader) Read(name string, received io.Reader, redacted io.Writer) error {
	hash := sha256.New()
	received = io.TeeReader(received, hash)
	text, err := parsers.Decode(received)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer func() { _ = text.Close() }()

	// A pattern that only the server has may alter the marker in the log, in the record, or in both.
	before, after := newMarkerSearch(r.Marker), newMarkerSearch(r.Marker)
	stream := &redactedStream{source: io.TeeReader(text, before)}
	stream.redactor = r.Redactor.Writer(io.MultiWriter(redacted, after, &stream.ready))
	r.logs = append(r.logs, triage.Log{Name: r.Redactor.String(name)})
	summary, err := parsers.Scan(stream, func(conflict parsers.Conflict) error {
		r.limiter.add(r.logs, conflict)
		return nil
	})
	for _, rest := range []io.Reader{stream, received} {
		if err == nil {
			_, err = io.Copy(io.Discard, rest)
		}
	}
	log := &r.logs[len(r.logs)-1]
	if err != nil {
		if len(log.Reports) == 0 {
			r.logs = r.logs[:len(r.logs)-1]
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	log.SHA256, log.Summary, log.HasMarker = hex.EncodeToString(hash.Sum(nil)), summary, before.found || after.found
	for _, hit := range stream.redactor.Hits() {
		log.Leaks = append(log.Leaks, triage.Leak{What: string(hit.Kind), Line: hit.Line, Blocks: hit.Kind.IsCredential()})
	}
	return nil
}

// redactedStream pulls text through a redactor, which writes it to ready.
type redactedStream struct {
	source   io.Reader
	redactor *redact.Writer
	ready    bytes.Buffer
	err      error
}

func (s *redactedStream) Read(p []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil && len(p) > 0 {
		n, err := s.source.Read(p)
		if _, s.err = s.redactor.Write(p[:n]); s.err == nil && errors.Is(err, io.EOF) {
			s.err = s.redactor.Close()
		}
		if s.err == nil {
			s.err = err
		}
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

// markerSearch looks for a text, as it is or as go test -json escapes it, across the edges of writes.
type markerSearch struct {
	spellings [][]byte
	window    []byte
	found     bool
}

func newMarkerSearch(marker string) *markerSearch {
	if marker == "" {
		return &markerSearch{}
	}
	quoted, _ := json.Marshal(marker) // A string always has an encoding.
	return &markerSearch{spellings: [][]byte{[]byte(marker), quoted[1 : len(quoted)-1]}}
}

func (m *markerSearch) Write(p []byte) (int, error) {
	if m.found || m.spellings == nil {
		return len(p), nil
	}
	m.window = append(m.window, p...)
	m.found = slices.ContainsFunc(m.spellings, func(text []byte) bool { return bytes.Contains(m.window, text) })
	overlap := min(len(m.window), len(m.spellings[1]))
	m.window = m.window[:copy(m.window, m.window[len(m.window)-overlap:])]
	return len(p), nil
}

// Abortable gives a reader that fails once ctx ends, so that a long log is not read for nobody.
func Abortable(ctx context.Context, source io.Reader) io.Reader { return abortable{ctx, source} }

type abortable struct {
	ctx    context.Context
	source io.Reader
}

func (r abortable) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}
