// Package callsites pauses C and C++ programs without building them again.
//
// ThreadSanitizer's compilers put a call before each access to shared memory, and each thread
// operation is a call too. So a program's calls are all the places that a schedule depends on. This
// package groups them by their line of source, and has a preloaded library redirect them in memory.
package callsites

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Index holds the sites of one program and of its instrumented libraries.
type Index struct {
	// sites are numbered for the hooks, from 1.
	sites      []*site
	of         map[*schedule.Site]*site
	byFunction map[[2]string][]*schedule.Site
	modules    []module
}

type site struct {
	schedule.Site
	number int
	path   string
	calls  []*binaries.Call
	// columns are those of the calls.
	columns []int
	// reads and writes are true if the code is seen to touch shared memory, or calls a library that may.
	reads, writes bool
}

type module struct {
	file  os.FileInfo
	calls []hookedCall
}

// hookedCall has no site if it starts a test.
type hookedCall struct {
	*binaries.Call
	site *site
}

// ErrNoSource is the error for a program of which no line can be paused.
var ErrNoSource = errors.New("its lines are not known: compile it with -g and without -gsplit-dwarf, do not strip it, and keep its sources")

// Read indexes the binaries. Their sources are looked for in dirs, and named from root.
func Read(paths []string, root string, dirs []string) (*Index, error) {
	x := &Index{of: map[*schedule.Site]*site{}, byFunction: map[[2]string][]*schedule.Site{}}
	b := builder{Index: x, sources: newSources(root, dirs), byKey: map[siteKey]*site{}, state: map[string]bool{}}
	for _, path := range paths {
		if err := b.add(path); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
	}
	if len(x.sites) == 0 {
		return nil, fmt.Errorf("%s: %w", filepath.Base(paths[0]), ErrNoSource)
	}
	slices.SortStableFunc(x.sites, func(a, b *site) int { return cmp.Or(cmp.Compare(a.path, b.path), a.Line-b.Line) })
	repeats := map[triage.Place]int{}
	for i, each := range x.sites {
		like := each.Place
		like.Line = 0
		each.number, each.Repeat = i+1, repeats[like]
		repeats[like]++
		b.nameState(each)
		key := [2]string{each.path, each.Function}
		x.of[&each.Site], x.byFunction[key] = each, append(x.byFunction[key], &each.Site)
	}
	return x, nil
}

// Neighbours lists the sites of a site's function.
func (x *Index) Neighbours(of *schedule.Site) []*schedule.Site {
	return x.byFunction[[2]string{x.of[of].path, of.Function}]
}

// Locate finds the site at a frame's line. The report may be from another machine, or another build.
func (x *Index) Locate(frame parsers.Frame) (*schedule.Site, bool) {
	offset, _ := strconv.ParseUint(frame.Offset, 0, 64)
	var best *schedule.Site
	var most []int
	for _, each := range x.sites {
		if each.Line != frame.Line || filepath.Base(each.path) != path.Base(frame.File) {
			continue
		}
		// The last two tell the parts of a line apart.
		score := []int{
			commonSuffix(filepath.ToSlash(each.path), path.Clean(frame.File)),
			count(slices.ContainsFunc(each.calls, func(call *binaries.Call) bool { return call.End-offset <= uint64(call.Length) })),
			count(frame.Column > 0 && slices.Contains(each.columns, frame.Column)),
		}
		if best == nil || slices.Compare(score, most) > 0 {
			best, most = &each.Site, score
		}
	}
	return best, best != nil
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// commonSuffix counts the elements that two paths end in alike.
func commonSuffix(a, b string) (n int) {
	first, second := strings.Split(a, "/"), strings.Split(b, "/")
	for n < min(len(first), len(second)) && first[len(first)-1-n] == second[len(second)-1-n] {
		n++
	}
	return n
}

// place finds what a plan's place has become. Its function may have moved to another file.
func (x *Index) place(wanted triage.Place) *site {
	var inFile, elsewhere []*schedule.Site
	for _, each := range x.sites {
		if each.Function == wanted.Function && each.File == wanted.File {
			inFile = append(inFile, &each.Site)
		} else if each.Function == wanted.Function {
			elsewhere = append(elsewhere, &each.Site)
		}
	}
	if len(inFile) == 0 {
		inFile = elsewhere
	}
	return x.of[schedule.Find(wanted, inFile)]
}
