package triage

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Baseline is what is known of the races that the base of a change has.
type Baseline struct {
	Commit string `json:"commit"`
	// Comparable is false when no run of the base could have shown a race, and Detail then says why.
	Comparable bool   `json:"comparable"`
	Detail     string `json:"detail,omitempty"`
	// Fingerprints are those that the base reported.
	Fingerprints []string     `json:"fingerprints,omitempty"`
	Comparisons  []Comparison `json:"comparisons,omitempty"`
	// Stored marks a record's copy of what a server said before the upload.
	Stored bool `json:"stored,omitempty"`
}

// Comparison says how often one race fired on each side of a change.
type Comparison struct {
	Fingerprint string `json:"fingerprint"`
	// Commit is set where another commit than the base reported it.
	Commit string `json:"commit,omitempty"`
	Head   Hits   `json:"head,omitzero"`
	Base   Hits   `json:"base,omitzero"`
	// Planned is true if both sides ran under one plan.
	Planned bool `json:"planned,omitempty"`
	// Detail says what cut the runs short, which then make nothing new.
	Detail string `json:"detail,omitempty"`
}

// maxNewLuck is the highest chance of luck at which a race counts as rarer on the base.
const maxNewLuck = 0.05

// Luck is the chance that the base would have shown no race, if it has it as often as the change. It leaves out
// one hit: a race is only compared because it fired, and one report of a rare old race must not blame a change.
func (c Comparison) Luck() float64 {
	// A record's counts may be anything.
	if c.Base.Hits != 0 || c.Base.Runs < 0 || c.Head.Hits < 1 || c.Head.Hits > c.Head.Runs || max(c.Head.Runs, c.Base.Runs) > 100_000 {
		return 1
	}
	return luck(c.Head.Hits-1, c.Head.Runs-1, c.Base.Runs)
}

// ComparisonOf returns the zero Comparison if there is none.
func (b *Baseline) ComparisonOf(fingerprint string) Comparison {
	if b != nil {
		if i := slices.IndexFunc(b.Comparisons, func(c Comparison) bool { return c.Fingerprint == fingerprint }); i >= 0 {
			return b.Comparisons[i]
		}
	}
	return Comparison{}
}

// Mark says what the runs alone show of a race, and gives the grounds.
func (b *Baseline) Mark(fingerprint string, detector parsers.Detector) (Novelty, string) {
	if b == nil || fingerprint == "" {
		return UnknownNovelty, ""
	}
	c := b.ComparisonOf(fingerprint)
	base, how := theBase(b.Commit), "it"
	if c.Planned {
		how = "under one plan it"
	}
	counts := fmt.Sprintf("%s fired in %s of the change, and in %s of %s", how, c.Head, c.Base, base)
	if c.Head.Runs == 0 {
		counts = fmt.Sprintf("%s fired in %s of %s", how, c.Base, base)
	}
	switch reported := slices.Contains(b.Fingerprints, fingerprint); {
	case reported && c.Base.Hits > 0:
		return PreExisting, counts
	case reported && c.Commit != "":
		return PreExisting, "a run of " + Abbreviate(c.Commit) + " reported it, without this change"
	case reported:
		return PreExisting, "a run of " + cmp.Or(Abbreviate(b.Commit), "the default branch") + " reported it, without this change"
	case c.Base.Runs == 0:
		return UnknownNovelty, cmp.Or(c.Detail, b.whyNot(), "no run of "+base+" could have shown it")
	case detector == parsers.Loom && c.Detail == "" && c.Base.Hits == 0:
		return NewInChange, "Loom found it in no schedule of " + base
	case c.Detail == "" && c.Luck() <= maxNewLuck:
		return NewInChange, counts
	}
	return UnknownNovelty, counts + ", " + cmp.Or(c.Detail, "which may be luck")
}

func (b *Baseline) whyNot() string {
	if b.Comparable {
		return ""
	}
	return b.Detail
}

func theBase(commit string) string { return joinKnown(" ", "the base", Abbreviate(commit)) }

// IsProse reports whether a file is documentation, going by its name.
func IsProse(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".rst", ".adoc"}, path.Ext(name))
}

// OnlyProse reports whether the change is known to touch nothing but documentation.
func (r *Record) OnlyProse() bool {
	return r != nil && len(r.ChangedPaths) > 0 && !slices.ContainsFunc(r.ChangedPaths, func(name string) bool { return !IsProse(name) })
}

// onlyTestsAround reports whether the change touches nothing but tests, and the conflict lies outside them.
func (r *Record) onlyTestsAround(conflict parsers.Conflict) bool {
	isCode := func(name string) bool { return !IsProse(name) && !syntax.IsTestPath(name) }
	return r != nil && len(r.ChangedPaths) > 0 && !slices.ContainsFunc(r.ChangedPaths, isCode) && !(ProofChange{}).InTests(conflict, r.Checkout)
}

// AddedAccess gives the place of an access that is in no form in the base, or "".
func (r *Record) AddedAccess(conflict parsers.Conflict) string {
	// The lines of a failed check say where it was noticed, and not where it came from.
	if r == nil || conflict.Detector.Info().TestFailure || !slices.ContainsFunc(r.AccessLines, func(line AccessLine) bool { return line.Added }) {
		return ""
	}
	for _, site := range r.Checkout.Sites(conflict) {
		for _, line := range r.AccessLines {
			if line.Added && line.Path == site.Path && line.Line == site.Frame.Line {
				return fmt.Sprintf("%s:%d", line.Path, line.Line)
			}
		}
	}
	return ""
}

// baselines gives the job's own and the server's, the one that speaks first in front.
func baselines(record *Record, server *Baseline) []*Baseline {
	var own *Baseline
	if record != nil && record.Baseline != nil && (!record.Baseline.Stored || server == nil) {
		own = record.Baseline
	}
	if own != nil && own.Comparable {
		return []*Baseline{own, server}
	}
	return []*Baseline{server, own}
}

// NoveltyOf marks a race, and gives the grounds. Any sighting without the change outweighs all else,
// and "new" takes more than a clean run of the base. server is what a server's runs show, and may be nil.
func NoveltyOf(report Report, record *Record, server *Baseline) (Novelty, string) {
	grounds := map[Novelty]string{}
	for _, baseline := range baselines(record, server) {
		mark, text := baseline.Mark(report.Fingerprint, report.Conflict.Detector)
		grounds[mark] = cmp.Or(grounds[mark], text)
	}
	added := record.AddedAccess(report.Conflict)
	switch {
	case grounds[PreExisting] != "":
		return PreExisting, grounds[PreExisting]
	case record.OnlyProse():
		return PreExisting, "the change since " + theBase(record.BaseCommit) + " touches only documentation"
	case added != "":
		return NewInChange, "the access at " + added + " is not in " + theBase(record.BaseCommit)
	case grounds[NewInChange] != "" && record.onlyTestsAround(report.Conflict):
		return UnknownNovelty, grounds[NewInChange] + ", but the change touches only tests, and the race lies in the code that they test"
	case grounds[NewInChange] != "":
		return NewInChange, grounds[NewInChange]
	}
	return UnknownNovelty, grounds[UnknownNovelty]
}

// Rename carries a baseline over to other fingerprints.
func (b *Baseline) Rename(carry func([]string) []string) {
	b.Fingerprints = carry(b.Fingerprints)
	var all []Comparison
	for _, c := range b.Comparisons {
		for _, c.Fingerprint = range carry([]string{c.Fingerprint}) {
			all = append(all, c)
		}
	}
	b.Comparisons = all
}

// Keep drops what a baseline says of any other races than these, which would be stored again with every run.
func (b *Baseline) Keep(sorted []string) {
	b.Fingerprints = slices.DeleteFunc(b.Fingerprints, func(fingerprint string) bool {
		_, found := slices.BinarySearch(sorted, fingerprint)
		return !found
	})
}
