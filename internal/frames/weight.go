package frames

import (
	"unsafe"

	"github.com/racedesk/racedesk/parsers"
)

// Weight estimates the memory that a conflict holds.
func Weight(c parsers.Conflict) int {
	total := int(unsafe.Sizeof(c)) + len(c.Message) + stackWeight(c.Sleep)
	for _, access := range c.Accesses {
		total += int(unsafe.Sizeof(access)) + stackWeight(access.Stack) + stackWeight(access.Creation)
		for _, lock := range access.Holds {
			total += stackWeight(lock.Stack)
		}
	}
	for _, mutex := range c.Mutexes {
		total += stackWeight(mutex.Creation)
	}
	if c.Location != nil {
		total += stackWeight(c.Location.Stack)
	}
	return total
}

func stackWeight(stack []parsers.Frame) (total int) {
	for i := range stack {
		frame := &stack[i]
		total += int(unsafe.Sizeof(*frame)) + len(frame.Function) + len(frame.Symbol) + len(frame.File) + len(frame.Module)
	}
	return total
}
