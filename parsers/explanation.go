package parsers

import "slices"

// IsOnVariable reports whether the conflict is between accesses to memory, which the source may have a name for.
func (c Conflict) IsOnVariable() bool {
	kinds := []Kind{DataRace, VptrRace, ExternalRace, UseAfterFree, ConcurrentMap}
	return slices.Contains(kinds, c.Kind) && len(c.Accesses) > 0 && len(c.Accesses) <= 2
}

// Explanation is what the source says about a conflict, beside its Variable and each access's Locks.
// No log shows it, so Scan leaves it nil. Whatever is not certain is left out.
type Explanation struct {
	// Scope and Container describe the variable.
	Scope     VariableScope `json:"scope,omitempty"`
	Container Container     `json:"container,omitempty"`
	Shape     RaceShape     `json:"shape,omitempty"`
	Guard     *Guard        `json:"guard,omitempty"`
	// Expanded is true if the variable was found only once macros were expanded.
	Expanded bool `json:"expanded,omitempty"`
	// Edits are what the change did that bears on the race, the most telling first.
	Edits []Edit `json:"edits,omitempty"`
}

// VariableScope says where a variable lives.
type VariableScope string

// The scopes of a variable.
const (
	Field    VariableScope = "field"
	Global   VariableScope = "global"
	Captured VariableScope = "captured"
)

// Container is set where the race is on what a variable holds.
type Container string

// The containers.
const (
	Map     Container = "map"
	Slice   Container = "slice"
	Channel Container = "channel"
	Pointer Container = "pointer"
)

// RaceShape is one of the usual ways to write a race.
type RaceShape string

// The shapes of a race.
const (
	MissingLock        RaceShape = "missing-lock"
	WriteUnderReadLock RaceShape = "write-under-read-lock"
	DifferentLocks     RaceShape = "different-locks"
	EscapesLock        RaceShape = "escapes-lock"
	CapturedVariable   RaceShape = "captured-variable"
	ParallelTestGlobal RaceShape = "parallel-test-global"
	UseAfterTest       RaceShape = "use-after-test"
	CloseAgainstSend   RaceShape = "close-against-send"
	AddAgainstWait     RaceShape = "add-against-wait"
	CheckThenAct       RaceShape = "check-then-act"
)

// Guard is the lock that most of the source's accesses to the variable hold.
type Guard struct {
	Lock  string `json:"lock"`
	Held  int    `json:"held"`
	Total int    `json:"total"`
	// Without lists the conflict's accesses that do not hold it, by their index.
	Without []int `json:"without,omitempty"`
}

// Edit is one thing that a change did.
type Edit struct {
	Kind EditKind `json:"kind"`
	// File is relative to the repository root. The Line of a removal is that of the base.
	File string `json:"file"`
	Line int    `json:"line"`
	// Code is the call that was removed or added, such as "s.mu.Lock", or what starts a thread, such as "go".
	Code string `json:"code,omitempty"`
}

// EditKind says what an Edit did.
type EditKind string

// The kinds of edit.
const (
	RemovedSync EditKind = "removed-sync"
	AddedUnlock EditKind = "added-unlock"
	AddedThread EditKind = "added-thread"
	AddedAccess EditKind = "added-access"
)
