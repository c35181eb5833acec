package triage

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/parsers"
)

// Sample is a conflict that is kept in full, to show a cluster or one of its variants.
type Sample struct {
	Conflict parsers.Conflict `json:"conflict"`
	// Checkout tells the project's own frames from the others.
	Checkout Checkout `json:"checkout,omitzero"`
	Source   Source   `json:"source,omitempty"`
	Variant  ID       `json:"variant,omitempty"`
	// Run and Log say which log Conflict.Lines refers to.
	Run ID  `json:"run"`
	Log int `json:"log,omitempty"`
	// Others is set on a cluster's sample, for its search text. See OtherSides.
	Others []string `json:"others,omitempty"`
}

// wholeReport is what a report that was not cut adds to a sample's quality. Nothing else outweighs it.
const wholeReport = 2

// Quality ranks samples: a complete report beats a cut one, and one with its source or its variable beats one without.
func (s Sample) Quality() int {
	worth := 1
	if len(s.Source) > 0 || s.Conflict.Variable != "" {
		worth++
	}
	if s.Conflict.Complete {
		worth += wholeReport
	}
	return worth
}

// Recency places a run of the default branch. It is zero for any other.
type Recency struct {
	// Arrival is the first run that its commit had there, so a rerun of an old commit is not recent.
	Arrival ID `json:"arrival"`
	Run     ID `json:"run"`
}

func (r Recency) compare(other Recency) int {
	return cmp.Or(cmp.Compare(r.Arrival, other.Arrival), cmp.Compare(r.Run, other.Run))
}

// Offer takes a report of the variant, and says whether it becomes the variant's sample. That is the default
// branch's latest, unless an earlier one tells more. A fork's text never replaces what the project's own runs have shown.
func (v *Variant) Offer(sample Sample, fork bool, at Recency) (taken bool) {
	quality, later := sample.Quality(), at.compare(v.Latest) > 0
	if taken = v.Worth == 0 || !fork && (v.Fork || quality > v.Worth || quality == v.Worth && later); taken {
		v.Worth, v.Fork = quality, fork
	}
	if later {
		v.Latest = at
	}
	return taken
}

// ShownBy picks the variant whose sample shows the cluster: the one that the default branch reported last.
// own reports whether a variant is the cluster's own, and not merged in. There must be at least one.
func (c Cluster) ShownBy(variants []Variant, own func(Variant) bool) Variant {
	type candidate struct {
		Variant
		rank []ID
	}
	mergedAfter := c.MergedAfter()
	candidates := make([]candidate, len(variants))
	for i, v := range variants {
		mine, at := own(v), v.Latest
		if !mine && at.Run <= mergedAfter {
			// A merge alone leaves the cluster its title.
			at = Recency{}
		}
		candidates[i] = candidate{v, []ID{
			count(!v.Fork), count(v.Latest != Recency{}), count(v.Worth > wholeReport), at.Arrival, at.Run, count(mine), ID(v.Worth), ^v.ID,
		}}
	}
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return slices.Compare(a.rank, b.rank) })
	// A bare log of the same lines must not push out a report that came with its source.
	for _, v := range variants {
		if v.Worth > best.Worth && !v.Fork && v.Latest != (Recency{}) && v.Fingerprint == best.Fingerprint && slices.Equal(v.Lines, best.Lines) {
			best.Variant = v
		}
	}
	return best.Variant
}

func count(yes bool) ID {
	if yes {
		return 1
	}
	return 0
}

// MaxGroupsShown bounds each of a page's lists of line pairs and call paths. The API has them all.
const MaxGroupsShown = 25

// OtherSides names the line pairs and call paths that a cluster's page lists beside those of the variant that it shows.
func OtherSides(variants []Variant, shown ID) (sides []string) {
	for _, by := range []SplitBy{ByLines, ByPath} {
		groups := GroupVariants(slices.DeleteFunc(slices.Clone(variants), func(v Variant) bool { return v.ID == shown }), by)
		for _, group := range groups[:min(len(groups), MaxGroupsShown)] {
			sides = append(sides, group.Sides...)
		}
	}
	slices.Sort(sides)
	return slices.Compact(sides)
}
