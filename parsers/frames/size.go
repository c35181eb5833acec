package frames

import (
	"unsafe"

	"github.com/racedesk/racedesk/parsers"
)

// MemorySize estimates the memory that a conflict holds.
func MemorySize(c parsers.Conflict) int {
	total := int(unsafe.Sizeof(c)) + len(c.Message) + len(c.Package) + len(c.Test) + stackWeight(c.Sleep)
	for _, access := range c.Accesses {
		total += int(unsafe.Sizeof(access)) + len(access.Thread) + len(access.ThreadName) + len(access.Acquires) +
			stackWeight(access.Stack) + stackWeight(access.Creation)
		for _, lock := range access.Holds {
			total += int(unsafe.Sizeof(lock)) + len(lock.Mutex) + stackWeight(lock.Stack)
		}
	}
	for _, mutex := range c.Mutexes {
		total += int(unsafe.Sizeof(mutex)) + len(mutex.ID) + stackWeight(mutex.Creation)
	}
	if c.Location != nil {
		total += len(c.Location.Name) + len(c.Location.Module) + stackWeight(c.Location.Stack)
	}
	return total
}

func stackWeight(stack []parsers.Frame) (total int) {
	for i := range stack {
		frame := &stack[i]
		total += int(unsafe.Sizeof(*frame)) + len(frame.Function) + len(frame.Symbol) + len(frame.File) + len(frame.Module) + len(frame.Offset)
	}
	return total
}
