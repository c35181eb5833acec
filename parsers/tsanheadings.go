package parsers

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

const tsanThread = `(main thread|thread T-?\d+)`

var tsanAccess = regexp.MustCompile(
	`(Previous )?([Aa]tomic )?([Rr]ead|[Ww]rite|[Mm]odifying access|[Rr]ead-only access)` +
		` of (?:size (\d+)|.+?) at 0x[0-9a-f]+ by ` + tsanThread + `(?: \(mutexes: ([^)]*)\))?`)

// tsanHeadings are the lines that start a section. The words are a quick test before the pattern.
var tsanHeadings = []struct {
	words   string
	pattern *regexp.Regexp
	read    func(t *tsanReport, groups []string)
}{
	{"Location is ", regexp.MustCompile(`Location is (.*)`), (*tsanReport).readLocation},
	{" at 0x", tsanAccess, (*tsanReport).readAccess},
	{"Thread T", regexp.MustCompile(`Thread (T-?\d+)(?: '(.*)')? \((?:tid=\d+, )?(?:running|finished)\)`), (*tsanReport).readThread},
	{"Mutex M", regexp.MustCompile(`Mutex (M\d+) (?:\(0x[0-9a-f]+\) )?(?:created at:|is already destroyed)`), (*tsanReport).readMutex},
	{"Mutex M", regexp.MustCompile(`Mutex (M\d+) acquired here while holding mutex (M\d+)(?: in ` + tsanThread + `)?:`), (*tsanReport).readEdge},
	{"Mutex M", regexp.MustCompile(`Mutex (M\d+) previously acquired by the same thread here:`), (*tsanReport).readHeldStack},
	{"Cycle in ", regexp.MustCompile(`Cycle in lock order graph: (.*)`), (*tsanReport).readCycle},
	{"As if ", regexp.MustCompile(`As if synchronized via sleep:`), (*tsanReport).readSleep},
	{"and:", regexp.MustCompile(`\band:$`), (*tsanReport).readSecondStack},
	{"Signal ", regexp.MustCompile(`Signal \d+ handler invoked at:`), func(*tsanReport, []string) {}},
	{"more similar", regexp.MustCompile(`And \d+ more similar thread leaks`), func(t *tsanReport, _ []string) { t.frames = nil }},
}

// maxHeadingPart is more than the longest name of a global, or list of mutexes.
const maxHeadingPart = 4 << 10

func (t *tsanReport) readHeading(text []byte) (start int, ok bool) {
	for _, heading := range tsanHeadings {
		if !bytes.Contains(text, []byte(heading.words)) {
			continue
		}
		if at := heading.pattern.FindSubmatchIndex(text); at != nil {
			groups := make([]string, len(at)/2)
			for i := 1; i < len(groups); i++ {
				if start, end := at[2*i], at[2*i+1]; start >= 0 {
					groups[i] = t.names.of(text[start:min(end, start+maxHeadingPart)])
				}
			}
			heading.read(t, groups)
			return at[0], true
		}
	}
	return 0, false
}

func tsanThreadID(who string) string {
	if who == "main thread" || who == "thread T0" {
		return mainThread
	}
	return strings.TrimPrefix(who, "thread ")
}

// maxHeld is twice what ThreadSanitizer tracks for a thread.
const maxHeld = 32

func (t *tsanReport) readAccess(groups []string) {
	previous, atomic, verb, size, who, mutexes := groups[1], groups[2], groups[3], groups[4], groups[5], groups[6]
	if (previous != "") != (len(t.conflict.Accesses) == 1) {
		t.damaged = true
	}
	access := Access{Op: Write, Atomic: atomic != "", Size: number([]byte(size)), Thread: tsanThreadID(who)}
	if strings.HasPrefix(strings.ToLower(verb), "read") {
		access.Op = Read
	}
	for held := range strings.SplitSeq(mutexes, ", ") {
		if mode, id, ok := strings.Cut(held, " "); ok && len(access.Holds) < maxHeld {
			access.Holds = append(access.Holds, HeldLock{Mutex: id, Shared: mode == "read"})
		}
	}
	t.startAccess(access)
}

func (t *tsanReport) readThread(groups []string) {
	id, name := groups[1], groups[2]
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

func (t *tsanReport) readMutex(groups []string) {
	t.conflict.Mutexes = append(t.conflict.Mutexes, Mutex{ID: groups[1]})
	t.startStack(&t.conflict.Mutexes[len(t.conflict.Mutexes)-1].Creation)
}

func (t *tsanReport) readCycle(groups []string) { t.edges = strings.Count(groups[1], "=>") }

func (t *tsanReport) readEdge(groups []string) {
	t.startAccess(Access{Op: Lock, Acquires: groups[1], Holds: []HeldLock{{Mutex: groups[2]}}, Thread: tsanThreadID(groups[3])})
}

func (t *tsanReport) readHeldStack([]string) {
	t.startStack(new([]Frame))
	if count := len(t.conflict.Accesses); count > 0 && len(t.conflict.Accesses[count-1].Holds) > 0 {
		t.frames = &t.conflict.Accesses[count-1].Holds[0].Stack
	}
}

func (t *tsanReport) readSleep([]string) { t.startStack(&t.conflict.Sleep) }

// readSecondStack starts the stack under "and:", which shows where a misused mutex was locked.
func (t *tsanReport) readSecondStack([]string) {
	if t.conflict.Kind == MutexMisuse {
		t.startAccess(Access{Op: Lock})
	}
}

var (
	globalLocation = regexp.MustCompile(`^global '(.*)'(?: of size (\d+))?(?: at \S+)?(?: \((.*)\+0x[0-9a-f]+\))?`)
	ownedLocation  = regexp.MustCompile(`^(stack|TLS) of ` + tsanThread)
	heapLocation   = regexp.MustCompile(`^(.*) of size (\d+) at \S+ allocated by ` + tsanThread)
	fdLocation     = regexp.MustCompile(`^file descriptor (\d+) \w+ by ` + tsanThread)
)

func (t *tsanReport) readLocation(groups []string) {
	location := parseLocation(groups[1])
	t.startStack(new([]Frame))
	// clang follows "stack of main thread" with a global that does not exist.
	if location != nil && (t.conflict.Location == nil || location.Kind == "global" && location.Name != "") {
		t.conflict.Location, t.frames = location, &location.Stack
	}
}

func parseLocation(text string) *Location {
	if m := globalLocation.FindStringSubmatch(text); m != nil {
		return &Location{Kind: "global", Name: demangled(knownName(m[1])), Size: number([]byte(m[2])), Module: m[3]}
	}
	if m := ownedLocation.FindStringSubmatch(text); m != nil {
		return &Location{Kind: strings.ToLower(m[1]), Thread: tsanThreadID(m[2])}
	}
	if m := heapLocation.FindStringSubmatch(text); m != nil {
		return &Location{Kind: "heap", Size: number([]byte(m[2])), Thread: tsanThreadID(m[3])}
	}
	if m := fdLocation.FindStringSubmatch(text); m != nil {
		return &Location{Kind: "fd", Name: m[1], Thread: tsanThreadID(m[2])}
	}
	return nil
}
