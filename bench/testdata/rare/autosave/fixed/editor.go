// Package autosave saves a draft after a quiet period.
package autosave

import (
	"sync"
	"time"
)

type Editor struct {
	mu    sync.Mutex
	timer *time.Timer
	text  string
	dirty bool
	Saved chan string
}

func Open(text string) *Editor {
	e := &Editor{text: text, dirty: true, Saved: make(chan string, 2)}
	e.timer = time.AfterFunc(70*time.Millisecond, e.save)
	return e
}

func (e *Editor) save() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dirty {
		e.dirty = false
		e.Saved <- e.text
	}
}

func (e *Editor) Close() {
	e.timer.Stop()
	e.save()
}
