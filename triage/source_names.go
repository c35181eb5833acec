package triage

import (
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// SourceNames remembers what the source calls code that a log leaves unnamed, such as a Ginkgo spec. With it
// a later run names the same code in the runs that were stored without those names.
type SourceNames map[string]string

// siteKeys give what tells a site from any other: the lines around it, and for a run with no source its number and line.
func siteKeys(checkout Checkout, source Source, site parsers.Frame) (keys []string) {
	if excerpt, ok := source.At(checkout, site); ok {
		keys = append(keys, digest(checkout.RepositoryPath(site), excerpt.Text, strconv.Itoa(excerpt.Line-excerpt.Start)))
	}
	return append(keys, digest(checkout.Place(site), site.Function))
}

// Learn takes the names in a run. A key that has had two names gives none.
func (n SourceNames) Learn(v Verdict, logs []Log, source Source) {
	hasName := func(each Explained) bool {
		return slices.ContainsFunc(each.Accesses, func(access ExplainedAccess) bool { return access.Within != "" })
	}
	if v.Record == nil || !slices.ContainsFunc(v.Record.Explained, hasName) {
		return
	}
	for _, conflict := range conflictsIn(v.Record.Explain(logs)) {
		if !isNamedBySource(conflict) {
			continue
		}
		for i, stack := range SiteStacks(conflict) {
			if len(stack) == 0 || i >= len(conflict.Accesses) || conflict.Accesses[i].Within == "" {
				continue
			}
			for _, key := range siteKeys(v.Checkout, source, stack[0]) {
				if name, known := n[key]; known && name != conflict.Accesses[i].Within {
					n[key] = ""
				} else {
					n[key] = conflict.Accesses[i].Within
				}
			}
		}
	}
}

// Supply gives what a run's record lacks to name its conflicts, for each in which all unnamed code is known.
// It adds to missing the keys of the sites that no run has named yet.
func (n SourceNames) Supply(v Verdict, logs []Log, source Source, missing map[string]bool) []Explained {
	if v.Record == nil || v.Record.Format == 0 {
		return nil
	}
	var named []parsers.Conflict
	for _, conflict := range conflictsIn(v.Record.Explain(logs)) {
		if isNamedBySource(conflict) {
			continue
		}
		conflict.Accesses = slices.Clone(conflict.Accesses)
		whole := true
		for i, stack := range SiteStacks(conflict) {
			if len(stack) == 0 || i >= len(conflict.Accesses) {
				continue
			}
			if _, unnamed := frames.Unnamed(stack); unnamed || frames.IsLambda(stack[0]) {
				key := siteKeys(v.Checkout, source, stack[0])[0]
				name, known := n[key]
				if !known {
					missing[key] = true
				}
				conflict.Accesses[i].Within, whole = name, whole && (name != "" || !unnamed)
			}
		}
		if whole && isNamedBySource(conflict) {
			named = append(named, conflict)
		}
	}
	return ExplainedOf(named)
}

func conflictsIn(logs []Log) (conflicts []parsers.Conflict) {
	for _, log := range logs {
		for _, report := range log.Reports {
			conflicts = append(conflicts, report.Conflict)
		}
	}
	return conflicts
}
