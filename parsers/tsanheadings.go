package parsers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const tsanThread = `(main thread|thread T-?\d+)`

var tsanAccess = lazyregexp.New(
	`(Previous )?([Aa]tomic )?([Rr]ead|[Ww]rite|[Mm]odifying access|[Rr]ead-only access)` +
		` of (?:size (\d+)|.+?) at 0x[0-9a-f]+ by ` + tsanThread + `(?: \(mutexes: ([^)]*)\))?`)

// tsanHeadings are the lines that start a section. The words are a quick test before the pattern.
var tsanHeadings = []struct {
	words   string
	pattern *lazyregexp.Regexp
	read    func(t *tsanReport, g groups)
}{
	{"Location is ", lazyregexp.New(`Location is (.*)`), (*tsanReport).readLocation},
	{" at 0x", tsanAccess, (*tsanReport).readAccess},
	{"Thread T", lazyregexp.New(`Thread (T-?\d+)(?: '(.*)')? \((?:tid=\d+, )?(?:running|finished)\)`), (*tsanReport).readThread},
	{"Mutex M", lazyregexp.New(`Mutex (M\d+) (?:\(0x[0-9a-f]+\) )?(?:created at:|is already destroyed)`), (*tsanReport).readMutex},
	{"Mutex M", lazyregexp.New(`Mutex (M\d+) acquired here while holding mutex (M\d+)(?: in ` + tsanThread + `)?:`), (*tsanReport).readEdge},
	{"Mutex M", lazyregexp.New(`Mutex (M\d+) previously acquired by the same thread here:`), (*tsanReport).readHeldStack},
	{"Cycle in ", lazyregexp.New(`Cycle in lock order graph: (.*)`), (*tsanReport).readCycle},
	{"As if ", lazyregexp.New(`As if synchronized via sleep:`), (*tsanReport).readSleep},
	{"and:", lazyregexp.New(`\band:$`), (*tsanReport).readSecondStack},
	{"Signal ", lazyregexp.New(`Signal \d+ handler invoked at:`), func(*tsanReport, groups) {}},
	{"more similar", lazyregexp.New(`And \d+ more similar thread leaks`), func(t *tsanReport, _ groups) { t.frames = nil }},
}

func (t *tsanReport) readHeading(text []byte) (start int, ok bool) {
	for _, heading := range tsanHeadings {
		if !bytes.Contains(text, []byte(heading.words)) {
			continue
		}
		if found, ok := t.matches.find(heading.pattern, text); ok {
			heading.read(t, found)
			return found.at[0], true
		}
	}
	return 0, false
}

func (t *tsanReport) threadID(who []byte) string {
	if string(who) == "main thread" || string(who) == "thread T0" {
		return mainThread
	}
	return t.names.of(bytes.TrimPrefix(who, []byte("thread ")))
}

// maxHeld is twice what ThreadSanitizer tracks for a thread.
const maxHeld = 32

func (t *tsanReport) readAccess(g groups) {
	previous, atomic, verb, size, who, mutexes := len(g.get(1)) > 0, len(g.get(2)) > 0, g.get(3), g.get(4), g.get(5), t.names.of(g.get(6))
	if previous != (len(t.conflict.Accesses) == 1) {
		t.damaged = true
	}
	access := Access{Op: Write, Atomic: atomic, Size: number(size), Thread: t.threadID(who)}
	if verb[0]|0x20 == 'r' {
		access.Op = Read
	}
	for held := range strings.SplitSeq(mutexes, ", ") {
		if mode, id, ok := strings.Cut(held, " "); ok && len(access.Holds) < maxHeld {
			access.Holds = append(access.Holds, HeldLock{Mutex: id, Shared: mode == "read"})
		}
	}
	t.startAccess(access)
}

func (t *tsanReport) readThread(g groups) {
	id, name := t.names.of(g.get(1)), t.names.of(g.get(2))
	t.described = append(t.described, id)
	if t.conflict.Kind == ThreadLeak {
		t.conflict.Accesses = append(t.conflict.Accesses, Access{Thread: id})
	}
	t.startStack(new([]Frame))
	for i := range slices.Backward(t.conflict.Accesses) {
		if access := &t.conflict.Accesses[i]; access.Thread == id {
			access.ThreadName, t.frames = name, &access.Creation
		}
	}
}

// shareCreation gives a creation stack to every access by its thread: one thread can make
// several edges of a cycle.
func (t *tsanReport) shareCreation() {
	first := map[string][]Frame{}
	for i := range t.conflict.Accesses {
		access := &t.conflict.Accesses[i]
		if access.Creation == nil {
			access.Creation = first[access.Thread]
		} else {
			first[access.Thread] = access.Creation
		}
	}
}

func (t *tsanReport) hasDescribed(thread string) bool {
	return thread == mainThread || slices.Contains(t.described, thread)
}

func (t *tsanReport) readMutex(g groups) {
	t.conflict.Mutexes = append(t.conflict.Mutexes, Mutex{ID: t.names.of(g.get(1))})
	t.startStack(&t.conflict.Mutexes[len(t.conflict.Mutexes)-1].Creation)
}

func (t *tsanReport) readCycle(g groups) { t.edges = bytes.Count(g.get(1), []byte("=>")) }

func (t *tsanReport) readEdge(g groups) {
	t.startAccess(Access{Op: Lock, Acquires: t.names.of(g.get(1)), Holds: []HeldLock{{Mutex: t.names.of(g.get(2))}}, Thread: t.threadID(g.get(3))})
}

func (t *tsanReport) readHeldStack(groups) {
	t.startStack(new([]Frame))
	if count := len(t.conflict.Accesses); count > 0 && len(t.conflict.Accesses[count-1].Holds) > 0 {
		t.frames = &t.conflict.Accesses[count-1].Holds[0].Stack
	}
}

func (t *tsanReport) readSleep(groups) { t.startStack(&t.conflict.Sleep) }

// readSecondStack starts the stack under "and:", which shows where a misused mutex was locked.
func (t *tsanReport) readSecondStack(groups) {
	if t.conflict.Kind == MutexMisuse {
		t.startAccess(Access{Op: Lock})
	}
}

var (
	globalLocation = lazyregexp.New(`^global '(.*)'(?: of size (\d+))?(?: at \S+)?(?: \((.*)\+0x[0-9a-f]+\))?`)
	ownedLocation  = lazyregexp.New(`^(stack|TLS) of ` + tsanThread)
	heapLocation   = lazyregexp.New(`^(.*) of size (\d+) at \S+ allocated by ` + tsanThread)
	fdLocation     = lazyregexp.New(`^file descriptor (\d+) \w+ by ` + tsanThread)
)

func (t *tsanReport) readLocation(g groups) {
	location := t.parseLocation(g.get(1))
	t.startStack(new([]Frame))
	// clang follows "stack of main thread" with a global that does not exist.
	if location != nil && (t.conflict.Location == nil || location.Kind == "global" && location.Name != "") {
		t.conflict.Location, t.frames = location, &location.Stack
	}
}

func (t *tsanReport) parseLocation(text []byte) *Location {
	if g, ok := t.matches.find(globalLocation, text); ok {
		return &Location{Kind: "global", Name: demangled(knownName(t.names.of(g.get(1)))), Size: number(g.get(2)), Module: t.names.of(g.get(3))}
	}
	if g, ok := t.matches.find(ownedLocation, text); ok {
		return &Location{Kind: strings.ToLower(string(g.get(1))), Thread: t.threadID(g.get(2))}
	}
	if g, ok := t.matches.find(heapLocation, text); ok {
		return &Location{Kind: "heap", Size: number(g.get(2)), Thread: t.threadID(g.get(3))}
	}
	if g, ok := t.matches.find(fdLocation, text); ok {
		return &Location{Kind: "fd", Name: t.names.of(g.get(1)), Thread: t.threadID(g.get(2))}
	}
	return nil
}
