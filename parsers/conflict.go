package parsers

import (
	"strings"
)

// Kind is the class of defect that a report describes.
type Kind string

// The kinds of conflict.
const (
	DataRace           Kind = "data-race"
	VptrRace           Kind = "vptr-race"
	ExternalRace       Kind = "external-race"
	UseAfterFree       Kind = "use-after-free"
	LockOrderInversion Kind = "lock-order-inversion"
	MutexMisuse        Kind = "mutex-misuse"
	ThreadLeak         Kind = "thread-leak"
	SignalMisuse       Kind = "signal-misuse"
	ConcurrentMap      Kind = "concurrent-map"
	Deadlock           Kind = "deadlock"
	Leak               Kind = "leak"
	ModelAssertion     Kind = "model-assertion"
	Invariant          Kind = "invariant"
	Hang               Kind = "hang"
)

// Op is what an access did. It is empty where the report does not say.
type Op string

// The operations of an access.
const (
	Read  Op = "read"
	Write Op = "write"
	Lock  Op = "lock"
)

// Conflict is one detector report, normalised. The conflicts of a log may share a stack that they
// have in common, so copy a []Frame before changing its elements.
type Conflict struct {
	Detector Detector `json:"detector"`
	Kind     Kind     `json:"kind"`
	// Message is the detector's own headline.
	Message string `json:"message,omitempty"`
	// Package is the Go package or Rust test binary, where the log shows it.
	Package string `json:"package,omitempty"`
	Test    string `json:"test,omitempty"`
	// Complete is false when a stack that the kind calls for is missing or cut off.
	Complete bool `json:"complete"`
	// Unreported marks a sign of a race whose report is not in the log. It has no accesses.
	Unreported bool `json:"unreported,omitempty"`
	// First marks the first conflict of its process. Later ones may be its consequences.
	First bool `json:"first"`
	// Accesses are in printed order. A lock-order inversion has one for each edge of its cycle,
	// a deadlock one for each waiting thread, and a thread leak one with a creation stack alone.
	Accesses []Access  `json:"accesses"`
	Location *Location `json:"location,omitempty"`
	Mutexes  []Mutex   `json:"mutexes,omitempty"`
	// Sleep is the stack that ThreadSanitizer prints under "As if synchronized via sleep".
	Sleep []Frame `json:"sleep,omitempty"`
	// Hint names the setting that would have made the detector print more.
	Hint  string    `json:"hint,omitempty"`
	Lines LineRange `json:"lines"`

	// Variable names what raced, as in "Stock.left". It and Explanation come from the source, and not from the log.
	Variable    string       `json:"variable,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`
}

// Access is what one thread was doing.
type Access struct {
	Op     Op   `json:"op"`
	Atomic bool `json:"atomic"`
	// Size is in bytes, and 0 when the detector does not print it.
	Size int `json:"size,omitempty"`
	// Thread is as printed ("7", "T1"), and "main" for the main thread or goroutine.
	Thread     string `json:"thread"`
	ThreadName string `json:"thread_name,omitempty"`
	// Stack and Creation hold frames innermost first.
	Stack    []Frame `json:"stack"`
	Creation []Frame `json:"creation"`
	// Holds lists the locks held at the access.
	Holds []HeldLock `json:"holds,omitempty"`
	// Acquires is the ID of the mutex that an edge of a lock-order inversion takes.
	Acquires string `json:"acquires,omitempty"`

	// Within is the source's name for the access's code where the stack has none, such as a Ginkgo spec's texts.
	Within string `json:"within,omitempty"`
	// Locks are the source's names for the locks held. It is nil where they are unknown, and empty if none is held.
	Locks []string `json:"locks,omitzero"`
	// ReadLocks are those of Locks that are held for reading only.
	ReadLocks []string `json:"read_locks,omitempty"`
	// Code is the line of the project's source at which the access is.
	Code string `json:"code,omitempty"`
}

// HeldLock is a mutex held during an access.
type HeldLock struct {
	// Mutex is an ID such as "M0".
	Mutex string `json:"mutex"`
	// Shared is true for a read lock.
	Shared bool `json:"shared,omitempty"`
	// Stack shows where it was taken, if the detector printed that.
	Stack []Frame `json:"stack,omitempty"`
}

// Mutex is a lock that a report mentions.
type Mutex struct {
	ID       string  `json:"id"`
	Creation []Frame `json:"creation,omitempty"`
}

// Location describes the memory that was accessed.
type Location struct {
	// Kind is "global", "heap", "stack", "tls", "fd", or "object" for a Loom cell or atomic.
	Kind string `json:"kind"`
	// Name is a global's name or a descriptor's number.
	Name   string `json:"name,omitempty"`
	Module string `json:"module,omitempty"`
	Size   int    `json:"size,omitempty"`
	// Thread owns or allocated the memory.
	Thread string `json:"thread,omitempty"`
	// Stack shows where it was allocated or created.
	Stack []Frame `json:"stack,omitempty"`
}

// Frame is one call in a stack. What the log does not show is empty or 0.
type Frame struct {
	Function string `json:"function"`
	// Symbol is the name as printed, where Function is its demangled form.
	Symbol string `json:"symbol,omitempty"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column,omitempty"`
	Module string `json:"module,omitempty"`
	// Offset is the hexadecimal offset in Module, such as "0x4a1c9".
	Offset string `json:"offset,omitempty"`
}

// LineRange is a span of log lines, counted from 1, both ends included. Lines are those of the
// text that Decode gives, so a report inside one JSON or XML line spans that line alone.
type LineRange struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Cut joins those of a log's lines that the range has. They must have their line ends.
func (r LineRange) Cut(lines []string) string {
	end := min(r.End, len(lines))
	return strings.Join(lines[min(max(r.Start-1, 0), end):end], "")
}
