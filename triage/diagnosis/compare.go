package diagnosis

import (
	"cmp"
	"slices"
)

// Topic is one hazard, with what each analyst who saw it says.
type Topic struct{ Opinions []Opinion }

// Opinion is one analyst's finding.
type Opinion struct {
	Analyst string
	Finding Finding
}

// Shared reports whether more than one analyst saw it.
func (t Topic) Shared() bool { return len(t.Opinions) > 1 }

// Disputed reports whether the analysts differ on whether it can happen.
func (t Topic) Disputed() bool {
	return slices.ContainsFunc(t.Opinions, func(o Opinion) bool { return o.Finding.Possible() != t.Opinions[0].Finding.Possible() })
}

// maxAnalysts is how many of the latest are compared, each finding with every other.
const maxAnalysts = 10

// Compare groups the findings of diagnoses, given oldest first, with the most widely shared first.
// It takes each analyst's last answer about the code that the last diagnosis is about, and returns
// nothing unless that leaves two analysts.
func Compare(diagnoses []Diagnosis) []Topic {
	var latest []Diagnosis
	for _, d := range diagnoses {
		if last := diagnoses[len(diagnoses)-1]; d.Commit == last.Commit && d.After == last.After {
			latest = append(slices.DeleteFunc(latest, func(older Diagnosis) bool { return older.Analyst == d.Analyst }), d)
		}
	}
	if len(latest) < 2 {
		return nil
	}
	latest = latest[max(0, len(latest)-maxAnalysts):]
	var topics []Topic
	for _, d := range latest {
		for _, finding := range d.Findings {
			best, bestLikeness := len(topics), 0
			for i, topic := range topics {
				if likeness := topic.likeness(d.Analyst, finding); likeness > bestLikeness {
					best, bestLikeness = i, likeness
				}
			}
			if best == len(topics) {
				topics = append(topics, Topic{})
			}
			topics[best].Opinions = append(topics[best].Opinions, Opinion{d.Analyst, finding})
		}
	}
	slices.SortStableFunc(topics, func(a, b Topic) int { return cmp.Compare(len(b.Opinions), len(a.Opinions)) })
	return topics
}

// likeness is 0 for a finding about something else. Words cannot be compared, so it goes by the
// hazard class and by lines; the very same quoted lines outweigh a different class.
func (t Topic) likeness(analyst string, finding Finding) (best int) {
	for _, opinion := range t.Opinions {
		other := opinion.Finding
		sameQuotes := slices.Equal(finding.quoted(), other.quoted())
		switch {
		case opinion.Analyst == analyst:
			return 0
		case other.Hazard != finding.Hazard:
			if sameQuotes {
				best = max(best, 1)
			}
		case anyOverlap(finding.quoted(), other.quoted()):
			best = 3
		case anyOverlap(finding.quoted(), other.stepped()) && anyOverlap(finding.stepped(), other.quoted()):
			best = max(best, 2)
		}
	}
	return best
}

func (f Finding) quoted() (places []Place) {
	for _, quote := range f.Quotes {
		places = append(places, quote.Place)
	}
	return places
}

func (f Finding) stepped() (places []Place) {
	for _, path := range f.Paths {
		for _, step := range path.Steps {
			places = append(places, step.Places...)
		}
	}
	return places
}

func anyOverlap(these, those []Place) bool {
	return slices.ContainsFunc(these, func(place Place) bool { return slices.ContainsFunc(those, place.overlaps) })
}
