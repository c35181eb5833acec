package ingest

import (
	"errors"
	"sync"

	"github.com/racedesk/racedesk/internal/store"
)

// maxGroup keeps a transaction, and so the wait of every other write, short.
const maxGroup = 32

// grouper has the uploads that arrive during one commit share the next, and so its two syncs.
// Nothing waits for a group to fill: an upload that comes alone is committed at once.
type grouper struct {
	store *store.Store
	// committing is held by the first member of a group, which runs the writes of all.
	committing sync.Mutex
	mutex      sync.Mutex
	open       *group
}

type group struct {
	writes []func(*store.Tx) error
	ended  chan struct{}
	err    error
}

// update is Store.Update for a write that may run twice. If anything in a group fails, all of it is
// undone and each write gets a transaction of its own, so that none sees the failure of another.
func (g *grouper) update(write func(*store.Tx) error) error {
	joined, first := g.join(write)
	if first {
		g.commit(joined)
	}
	if <-joined.ended; joined.err == nil {
		return nil
	}
	return g.store.Update(write)
}

func (g *grouper) join(write func(*store.Tx) error) (joined *group, first bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if first = g.open == nil || len(g.open.writes) == maxGroup; first {
		g.open = &group{ended: make(chan struct{})}
	}
	g.open.writes = append(g.open.writes, write)
	return g.open, first
}

func (g *grouper) commit(due *group) {
	g.committing.Lock()
	defer g.committing.Unlock()
	defer close(due.ended)
	// The write that panicked does so again in its own transaction, and so in its own request.
	defer func() {
		if recover() != nil {
			due.err = errors.New("a write panicked")
		}
	}()
	g.mutex.Lock()
	if g.open == due {
		g.open = nil
	}
	g.mutex.Unlock()
	due.err = g.store.Update(func(tx *store.Tx) error {
		for _, write := range due.writes {
			if err := write(tx); err != nil {
				return err
			}
		}
		return nil
	})
}
