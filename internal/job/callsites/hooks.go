package callsites

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/triage"
)

// HookSource is the C source of the library to preload.
//
//go:embed hooks/pause.c
var HookSource []byte

// HookFlags keep the compiler from calling the C library, and from using registers that the hooks do not save.
var HookFlags = []string{"-O2", "-fno-builtin", "-fno-stack-protector", "-fno-strict-aliasing", "-mgeneral-regs-only"}

// The files that the hooks map.
const (
	callsFile, pausesFile, traceFile = "calls", "pauses", "trace"

	eventSize, maxEvents = 16, 1 << 22
)

// Compile writes a plan as the hooks read it.
func (x *Index) Compile(plan triage.Plan) (text string, unplaced []triage.Place) {
	return schedule.Compile(plan, func(point triage.Point) (string, bool) {
		at, under := x.place(point.Place), &site{}
		if point.Under != (triage.Place{}) {
			under = x.place(point.Under)
		}
		if at == nil || under == nil {
			return "", false
		}
		return fmt.Sprintf("%d\t%d", at.number, under.number), true
	})
}

// Arm writes the files for one run into dir, and returns the variables that lead the hooks to them.
func (x *Index) Arm(dir, compiled string) (env []string, err error) {
	var modules, calls []uint64
	for _, m := range x.modules {
		modules = append(modules, uint64(m.file.Size()), uint64(m.file.ModTime().UnixNano()), uint64(len(calls)/2), uint64(len(m.calls)))
		for _, call := range m.calls {
			word := uint64(call.Length)
			if call.site != nil {
				word |= uint64(call.site.number) << 32
			}
			calls = append(calls, call.End, word)
		}
	}
	var table []byte
	for _, words := range [][]uint64{{uint64(len(x.modules)), uint64(len(x.sites) + 1)}, modules, calls} {
		table, _ = binary.Append(table, binary.LittleEndian, words) // words have a fixed size
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	return []string{"RACEDESK_CALLS=" + in(callsFile), "RACEDESK_PAUSES=" + in(pausesFile), "RACEDESK_TRACE=" + in(traceFile)}, errors.Join(
		os.WriteFile(in(callsFile), table, 0o600), os.WriteFile(in(pausesFile), []byte(compiled), 0o600),
		os.WriteFile(in(traceFile), nil, 0o600), os.Truncate(in(traceFile), eventSize*maxEvents))
}

// The kinds of event in a trace.
const (
	visited = iota + 1
	held
	met
	expired
	testStarted
)

var pauseEvents = map[uint32]schedule.EventKind{held: schedule.Held, met: schedule.Met, expired: schedule.Expired}

// Trace reads the events of a run under so many pauses. They come in parts: what went before GoogleTest's first test, and then each test.
func (x *Index) Trace(dir string, pauses int) (parts [][]schedule.Event, err error) {
	file, err := os.Open(filepath.Join(dir, traceFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var first [eventSize]byte
	if _, err := io.ReadFull(file, first[:]); err != nil {
		return nil, err
	}
	words := make([]uint32, 4*min(binary.LittleEndian.Uint32(first[12:]), maxEvents-1))
	if err := binary.Read(file, binary.LittleEndian, words); err != nil {
		return nil, err
	}
	for parts = append(parts, nil); len(words) > 0; words = words[4:] {
		event, subject, last := schedule.Event{Thread: int(words[1])}, int(words[2]), &parts[len(parts)-1]
		switch kind, isPause := pauseEvents[words[0]]; {
		case isPause && subject < pauses:
			event.Kind, event.Pause = kind, subject
			*last = append(*last, event)
		case words[0] == visited && subject >= 1 && subject <= len(x.sites):
			event.Kind, event.Site, event.Count = schedule.Visited, &x.sites[subject-1].Site, int(words[3])
			*last = append(*last, event)
		case words[0] == testStarted:
			parts = append(parts, nil)
		}
	}
	return parts, nil
}
