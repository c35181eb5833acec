package schedule

import (
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// knowledge is what the runs of one program have shown so far.
type knowledge struct {
	// sites are in the order in which they were first reached.
	sites []*Site
	facts map[*Site]*facts
	// plain is the longest that a run with no pause took.
	plain time.Duration
}

// facts are about one site.
type facts struct {
	// visits is the most that one test was seen to make, and threads the most that came by in one run.
	visits, threads int
	tests           []string
	// before are the sites that a thread was at just before this one.
	before []*Site
	// concurrent is true if it ran once its test had a second thread.
	concurrent bool
}

// startsThread tells that another thread is there before it has run a statement.
var startsThread = lazyregexp.New(`^go |\.Go\(|AfterFunc\(|\.Parallel\(|thread|async`)

// learn takes in a run, and returns the sites that no earlier one reached.
func (k *knowledge) learn(result Result) (fresh []*Site) {
	if k.facts == nil {
		k.facts = map[*Site]*facts{}
	}
	threads, last := map[*Site][]int{}, map[int]*Site{}
	// Each test starts alone, on the thread first.
	var tests []string
	first, alone := -1, true
	for _, event := range result.Trace {
		if event.Kind != Visited {
			continue
		}
		if first < 0 || len(event.Tests) == 1 && !slices.Equal(event.Tests, tests) {
			first, alone, tests = event.Thread, true, event.Tests
		}
		alone = alone && event.Thread == first
		f := k.facts[event.Site]
		if f == nil {
			f = &facts{}
			k.facts[event.Site], k.sites, fresh = f, append(k.sites, event.Site), append(fresh, event.Site)
		}
		threads[event.Site] = lists.Add(threads[event.Site], event.Thread)
		f.visits, f.threads, f.tests = max(f.visits, event.Count), max(f.threads, len(threads[event.Site])), lists.Add(f.tests, event.Tests...)
		if previous := last[event.Thread]; previous != nil {
			f.before = lists.Add(f.before, previous)
		}
		last[event.Thread] = event.Site
		f.concurrent, alone = f.concurrent || !alone, alone && !startsThread.MatchString(event.Site.Statement)
	}
	return fresh
}

func (k *knowledge) reached(site *Site) bool { return k.facts[site] != nil }

func (k *knowledge) of(site *Site) facts {
	if f := k.facts[site]; f != nil {
		return *f
	}
	return facts{}
}

// distances counts the steps from each site to the nearest of the given ones, along the threads that ran.
func (k *knowledge) distances(to []*Site) map[*Site]int {
	steps := map[*Site]int{}
	for _, site := range to {
		steps[site] = 0
	}
	for queue := slices.Clone(to); len(queue) > 0; queue = queue[1:] {
		for _, previous := range k.of(queue[0]).before {
			if _, seen := steps[previous]; !seen {
				steps[previous], queue = steps[queue[0]]+1, append(queue, previous)
			}
		}
	}
	return steps
}

// nextToSync reports whether a site synchronises, or follows one that does. A hold anywhere else between
// two such sites gives the same order.
func (k *knowledge) nextToSync(site *Site) bool {
	before := k.of(site).before
	return site.Sync || site.After || len(before) == 0 || slices.ContainsFunc(before, func(other *Site) bool { return other.Sync })
}
