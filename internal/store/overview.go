package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/racedesk/racedesk/triage"
)

const (
	overviewWeeks = 12
	hottestFiles  = 8
	day           = 24 * time.Hour
	dayLength     = len(time.DateOnly)
)

var ages = []struct {
	name  string
	below time.Duration
}{
	{"under a week", 7 * day}, {"1 to 4 weeks", 28 * day}, {"4 to 12 weeks", 84 * day}, {"over 12 weeks", 1<<63 - 1},
}

// Overview reads how a project stands from its tallies.
func (tx *Tx) Overview(project triage.Project, now time.Time) triage.Overview {
	today := now.UTC().Truncate(day)
	files := ranked(tx.tallies(project, runsByFile, ""))
	overview := triage.Overview{
		States: map[triage.ClusterState]int{}, Ages: tx.ages(project, today),
		Files: files[:min(len(files), hottestFiles)], Owners: ranked(tx.ownerTallies(project, unfixedByOwner)),
	}
	for state, count := range tx.tallies(project, clustersByState, "") {
		overview.States[triage.ClusterState(state)] = count
	}
	first := today.Add(day - overviewWeeks*7*day)
	opened, fixed := tx.tallies(project, openedByDay, dayName(first)), tx.tallies(project, fixedByDay, dayName(first))
	runs := tx.tallies(project, runsByDay, dayName(first))
	for start := first; !start.After(today); start = start.Add(7 * day) {
		week := triage.Week{Start: start}
		for i := range 7 {
			name := dayName(start.AddDate(0, 0, i))
			week.Opened += opened[name]
			week.Fixed += fixed[name]
			week.Incomplete += runs[name+string(triage.Incomplete)]
			week.Runs += runs[name+string(triage.Incomplete)] + runs[name+string(triage.Passed)] + runs[name+string(triage.Failed)]
		}
		overview.Weeks = append(overview.Weeks, week)
	}
	causes := map[string]int{}
	for name, count := range tx.tallies(project, incompleteByDay, dayName(first)) {
		causes[name[dayLength:]] += count
	}
	overview.IncompleteCauses = ranked(causes)
	return overview
}

func (tx *Tx) ages(project triage.Project, today time.Time) []triage.Count {
	counts := make([]triage.Count, len(ages))
	for i, age := range ages {
		counts[i].Name = age.name
	}
	for name, count := range tx.tallies(project, unfixedByDay, "") {
		opened, _ := time.Parse(time.DateOnly, name) // dayName wrote it.
		i := 0
		for i < len(ages)-1 && today.Sub(opened) >= ages[i].below {
			i++
		}
		counts[i].Count += count
	}
	return counts
}

// ranked puts the greatest count first.
func ranked(counts map[string]int) []triage.Count {
	list := make([]triage.Count, 0, len(counts))
	for name, count := range counts {
		list = append(list, triage.Count{Name: name, Count: count})
	}
	slices.SortFunc(list, func(a, b triage.Count) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return list
}
