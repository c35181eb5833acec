package main

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"time"
)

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
	e.Time, e.Package, e.Test = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC).Add(w.now), "example.com/shop", w.test
	// The file's buffer keeps a write error for its flush.
	_ = json.NewEncoder(w.out).Encode(e)
}
