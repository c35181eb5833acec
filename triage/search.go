package triage

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// maxSearchText keeps a search quick whatever the depth of the stacks.
const maxSearchText = 32 << 10

// plainNames spells a method as people do: Go's (*Stock).Label and C++'s Stock::Label are both Stock.Label.
var plainNames = strings.NewReplacer("[...]", "", "(", "", ")", "", "*", "", "::", ".", "`", "")

func searchable(text string) string { return plainNames.Replace(strings.ToLower(text)) }

// SearchWords gives the distinct words of a search, spelled as in a SearchText.
func SearchWords(search string) []string {
	return slices.Compact(slices.Sorted(slices.Values(strings.Fields(searchable(search)))))
}

// NumberIn reads a word such as "#14".
func NumberIn(word string) (ID, bool) {
	digits, marked := strings.CutPrefix(word, "#")
	id, err := ParseID(digits)
	return id, marked && err == nil
}

// SearchText gives the names by which a cluster can be found: its tests, and all that its samples show of
// variables, locks, functions and lines. The cluster's own sample comes first.
func (c Cluster) SearchText(samples []Sample) string {
	var text strings.Builder
	known := map[string]bool{"": true}
	add := func(names ...string) {
		for _, name := range names {
			if !known[name] && text.Len()+len(name) < maxSearchText {
				known[name] = true
				text.WriteString(searchable(name) + "\n")
			}
		}
	}
	add(c.Title, c.Location)
	// Tests is in the order of the latest reports, which must not change the text.
	add(slices.Sorted(slices.Values(c.Tests))...)
	add(c.Files...)
	for i, sample := range samples {
		conflict := sample.Conflict
		add(conflict.Test, conflict.Variable)
		if i == 0 {
			add(sample.Others...)
			add(conflict.Package, AccountOf(conflict).String())
		}
		if conflict.Location != nil {
			add(conflict.Location.Name)
		}
		for _, access := range conflict.Accesses {
			add(access.Locks...)
		}
		for _, frame := range shownFrames(conflict) {
			if _, own := sample.Checkout.Own(frame); own || i == 0 {
				add(frame.Function, frames.ShortName(frame), sample.Checkout.Place(frame))
			}
		}
	}
	return text.String()
}

func shownFrames(conflict parsers.Conflict) (all []parsers.Frame) {
	for _, access := range conflict.Accesses {
		all = append(append(all, access.Stack...), access.Creation...)
		for _, lock := range access.Holds {
			all = append(all, lock.Stack...)
		}
	}
	if conflict.Location != nil {
		all = append(all, conflict.Location.Stack...)
	}
	for _, mutex := range conflict.Mutexes {
		all = append(all, mutex.Creation...)
	}
	return append(all, conflict.Sleep...)
}
