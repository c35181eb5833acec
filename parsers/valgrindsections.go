package parsers

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// valgrindSections are the lines of a report that are no frame, each with its tag and indentation taken off.
var valgrindSections = []struct {
	pattern *lazyregexp.Regexp
	read    func(v *valgrindReport, m [][]byte)
}{
	{lazyregexp.New(`^Locks held: (.*)`), (*valgrindReport).readLocks},
	{lazyregexp.New(`^This conflicts with a previous (read|write) of size (\d+) by thread #(\d+)`), (*valgrindReport).readPrevious},
	{lazyregexp.New(`^(?:This conflicts with a previous access by thread #|Other segment start \(thread (?:\d+/)?)(\d+)`), (*valgrindReport).readOtherThread},
	{lazyregexp.New(`^Observed \(incorrect\) order is: acquisition of lock at`), (*valgrindReport).readHeld},
	{lazyregexp.New(`^Required order was established by acquisition of lock at`), (*valgrindReport).readRequired},
	{lazyregexp.New(`^followed by a later acquisition of lock at`), (*valgrindReport).readAcquired},
	{lazyregexp.New(`^(?:Address|Location) 0x\w+ is \d+ bytes? inside (?:data symbol|global var) "(.*)"`), (*valgrindReport).readGlobal},
	{lazyregexp.New(`^Address 0x\w+ is (?:[\d,]+ bytes inside a block of size ([\d,]+) alloc'd|at offset \d+ from 0x\w+\.)`), (*valgrindReport).readHeap},
	{lazyregexp.New(`^Block was alloc'd by thread #(\d+)`), (*valgrindReport).readAllocator},
	{lazyregexp.New(`^Address 0x\w+ is on thread #(\d+)'s stack`), (*valgrindReport).readStack},
	{lazyregexp.New(`^(?:(?:Address|Location) 0x\w+ is |Allocation context: |Other segment end)`), func(v *valgrindReport, _ [][]byte) { v.locate(nil) }},
}

func (v *valgrindReport) readSection(text []byte) bool {
	for _, section := range valgrindSections {
		if m := section.pattern.FindSubmatch(text); m != nil {
			section.read(v, m)
			return true
		}
	}
	return false
}

var lockAddress = lazyregexp.New(`0x[0-9A-Fa-f]{1,16}`)

func (v *valgrindReport) readLocks(m [][]byte) {
	access := v.lastAccess()
	for _, address := range lockAddress.FindAll(m[1], maxHeld-len(access.Holds)) {
		access.Holds = append(access.Holds, HeldLock{Mutex: v.names.of(address)})
	}
}

func (v *valgrindReport) readPrevious(m [][]byte) {
	if v.frames = nil; len(v.conflict.Accesses) == 1 {
		v.startAccess(m[1], m[2], m[3])
		v.ending = true
	}
}

// readOtherThread takes a thread of which only the stacks before and after its access are known.
func (v *valgrindReport) readOtherThread(m [][]byte) {
	v.readPrevious([][]byte{nil, nil, nil, m[1]})
	v.frames = nil
}

func (v *valgrindReport) readHeld([][]byte) {
	if v.frames = nil; v.conflict.Kind == LockOrderInversion {
		v.frames = &v.lastAccess().Holds[0].Stack
	}
}

// readRequired starts the other edge, whose thread Helgrind does not name.
func (v *valgrindReport) readRequired(m [][]byte) {
	if c := v.conflict; c.Kind == LockOrderInversion && len(c.Accesses) == 1 {
		wrong := c.Accesses[0]
		c.Accesses = append(c.Accesses, Access{Op: Lock, Acquires: wrong.Holds[0].Mutex, Holds: []HeldLock{{Mutex: wrong.Acquires}}})
	}
	v.readHeld(m)
}

func (v *valgrindReport) readAcquired([][]byte) {
	v.frames, v.ending = &v.lastAccess().Stack, len(v.conflict.Accesses) == 2
}

// locate takes the description of the memory. After a lock-order report, one describes a lock.
func (v *valgrindReport) locate(location *Location) {
	v.frames, v.ending = nil, true
	if c := v.conflict; location != nil && c.Kind == DataRace && c.Location == nil {
		c.Location, v.frames = location, &location.Stack
	}
}

func (v *valgrindReport) readGlobal(m [][]byte) {
	v.locate(&Location{Kind: "global", Name: demangled(message(m[1]))})
}

func (v *valgrindReport) readHeap(m [][]byte) {
	v.locate(&Location{Kind: "heap", Size: number([]byte(strings.ReplaceAll(message(m[1]), ",", "")))})
}

func (v *valgrindReport) readAllocator(m [][]byte) {
	if v.frames = nil; v.conflict.Location != nil {
		v.conflict.Location.Thread = numberedThread(m[1])
	}
}

func (v *valgrindReport) readStack(m [][]byte) {
	v.locate(&Location{Kind: "stack", Thread: numberedThread(m[1])})
}
