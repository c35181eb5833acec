package parsers

import "slices"

// A conflict waits for the line that names its test or package. These bound the wait, and so the
// memory: past them, it goes out with what its stacks show.
const (
	maxQueued      = 2048
	maxQueuedBytes = 12 << 20
)

// queue keeps conflicts in log order until nothing more can be learnt about them.
type queue struct {
	entries []*entry
	size    int
	emit    func(Conflict) error
	err     error
}

type entry struct {
	conflict Conflict
	// size estimates its memory, from the text that it was read from.
	size int
	// expanded is what demangling has added to the current line, which may be a hundred times its length.
	expanded int
	// An entry is open while its report is being read, and held while its process runs.
	open, held bool
	// cut is true once a limit has left something out, and stackFull while one leaves out frames.
	cut, stackFull bool
	dropped        bool
	emitted        bool
}

func (q *queue) add(conflict Conflict) *entry {
	e := &entry{conflict: conflict}
	at := len(q.entries)
	for at > 0 && q.entries[at-1].conflict.Lines.Start > conflict.Lines.Start {
		at--
	}
	q.entries = slices.Insert(q.entries, at, e)
	return e
}

func (q *queue) grow(e *entry, size int) {
	e.size += size
	q.size += size
}

func (q *queue) full() bool { return len(q.entries) > maxQueued || q.size > maxQueuedBytes }

// mayRelease reports whether the first entry, which must exist, is ready or can wait no longer.
func (q *queue) mayRelease() bool {
	head := q.entries[0]
	return !head.open && (!head.held || head.dropped) || q.full()
}

func (q *queue) pop() {
	e := q.entries[0]
	q.entries[0], q.entries = nil, q.entries[1:]
	q.size -= e.size
	if !e.dropped && q.err == nil {
		fillEmptyLists(&e.conflict)
		q.err = q.emit(e.conflict)
	}
	e.conflict, e.emitted = Conflict{}, true
}

func (q *queue) flush() {
	for len(q.entries) > 0 {
		q.pop()
	}
}

// releaseConflicts emits the conflicts at the head of the queue that are ready.
func (s *scanner) releaseConflicts() {
	for len(s.queue.entries) > 0 && s.queue.mayRelease() {
		if head := s.queue.entries[0]; head.open {
			s.closeReport(s.reports[slices.IndexFunc(s.reports, func(r *report) bool { return r.entry == head })])
		}
		s.queue.pop()
	}
}

// fillEmptyLists makes the lists that JSON always shows read [] and not null.
func fillEmptyLists(conflict *Conflict) {
	if conflict.Accesses == nil {
		conflict.Accesses = []Access{}
	}
	for i := range conflict.Accesses {
		access := &conflict.Accesses[i]
		if access.Stack == nil {
			access.Stack = []Frame{}
		}
		if access.Creation == nil {
			access.Creation = []Frame{}
		}
	}
}
