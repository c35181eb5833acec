package main

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"time"
)

var logStart = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

// eventWriter turns the output of go test -v into that of go test -json. It takes whole lines.
type eventWriter struct {
	out  io.Writer
	test string
	now  time.Duration
}

type testEvent struct {
	Time    time.Time
	Action  string
	Package string
	Test    string   `json:",omitempty"`
	Output  string   `json:",omitempty"`
	Elapsed *float64 `json:",omitempty"`
}

func (w *eventWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		words := strings.Fields(string(line))
		if bytes.HasPrefix(line, []byte("=== RUN ")) {
			w.test = words[2]
			w.event(testEvent{Action: "run"})
		}
		w.event(testEvent{Action: "output", Output: string(line)})
		if bytes.HasPrefix(line, []byte("--- ")) {
			w.event(testEvent{Action: strings.ToLower(strings.TrimSuffix(words[1], ":")), Elapsed: new(0.01)})
			w.test = ""
		}
	}
	return len(text), nil
}

func (w *eventWriter) event(e testEvent) {
	w.now += 7919 * time.Nanosecond
	e.Time, e.Package, e.Test = logStart.Add(w.now), "example.com/shop", w.test
	// The file's buffer keeps a write error for its flush.
	_ = json.NewEncoder(w.out).Encode(e)
}

// stampWriter puts the time before each line, as GitHub Actions does. It takes whole lines.
type stampWriter struct {
	out  io.Writer
	now  time.Duration
	line []byte
}

func (w *stampWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		w.now += 7919 * time.Nanosecond
		w.line = append(logStart.Add(w.now).AppendFormat(w.line[:0], "2006-01-02T15:04:05.0000000Z "), line...)
		if _, err := w.out.Write(w.line); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}
