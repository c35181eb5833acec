package lifecycle

import (
	"errors"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// Rereading is a stored run whose logs now give other reports than those it is filed with.
type Rereading struct {
	Run     triage.Run
	Reports []triage.Reported
}

// Stale reports whether a run is filed otherwise than these reports would have it.
func (t *Tracker) Stale(run triage.ID, reports []triage.Reported) (bool, error) {
	stored, err := t.tx.VariantOccurrences(run)
	return !slices.EqualFunc(stored, reports, func(old triage.Occurrence, now triage.Reported) bool {
		return old.Variant == t.tx.VariantOf(t.project, now.Shape) && old.Count == now.Occurrence.Count &&
			old.First == now.Occurrence.First && old.Lines == now.Occurrence.Lines
	}), err
}

// StoredSource gives the excerpts that a run's variants were stored with, of which its logs say nothing.
// Those that were read from a code host are left out, since they are no part of a shape.
func (t *Tracker) StoredSource(run triage.ID) (triage.Source, error) {
	stored, err := t.tx.VariantOccurrences(run)
	var source triage.Source
	for _, occurrence := range stored {
		variant, variantErr := t.tx.Variant(occurrence.Variant)
		sample, sampleErr := t.tx.VariantSample(t.project, occurrence.Variant)
		if err = errors.Join(err, variantErr, sampleErr); variant.Code != "" {
			source = append(source, sample.Source...)
		}
	}
	return source, err
}

// reindexing is one call of Reindex.
type reindexing struct {
	*Tracker
	result  *triage.Reindexing
	touched map[triage.ID]bool
	// heirs maps an old fingerprint to the new one that took its home over.
	heirs map[string]string
	// lineage holds each cluster that a report left, with the one that it went to.
	lineage [][2]triage.ID
	// taken lists each old fingerprint whose heir had another home already.
	taken []string
}

// Reindex files runs again, oldest first. A new fingerprint moves into the cluster of the old, so
// URLs, merges, splits and all else that people decided stay. It adds what it did to result.
func (t *Tracker) Reindex(runs []Rereading, result *triage.Reindexing) error {
	work := &reindexing{Tracker: t, result: result, touched: map[triage.ID]bool{}, heirs: map[string]string{}}
	for _, rereading := range runs {
		if err := work.refile(rereading); err != nil {
			return err
		}
	}
	clusters, err := work.gather()
	if err == nil {
		err = t.recountAll(clusters)
	}
	if err != nil {
		return err
	}
	return work.joinAlike()
}

// gather loads the clusters that were touched. One that is new takes over the decisions on the one that it comes from.
func (r *reindexing) gather() ([]triage.Cluster, error) {
	var clusters []triage.Cluster
	for _, id := range slices.Sorted(maps.Keys(r.touched)) {
		cluster, err := r.tx.Cluster(id)
		if errors.Is(err, store.ErrNotFound) {
			cluster, err, r.result.Created = triage.Cluster{ID: id}, nil, append(r.result.Created, id)
		}
		for _, step := range r.lineage {
			if step[1] == id && err == nil {
				var from triage.Cluster
				from, err = r.tx.Cluster(step[0])
				cluster.Inherit(from)
				err = errors.Join(err, r.record(id, triage.Event{Action: triage.Reindexed, Part: step[0], Whole: id}))
			}
		}
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

// joinAlike merges the clusters that now have one fingerprint, and each that all its reports have left.
func (r *reindexing) joinAlike() (err error) {
	for _, old := range r.taken {
		home, other := r.tx.Home(r.project, old), r.tx.Home(r.project, r.heirs[old])
		err = errors.Join(err, r.unite(home, other), r.tx.SetHome(r.project, r.heirs[old], min(home, other)))
	}
	for _, step := range r.lineage {
		left, failure := r.Cluster(step[0])
		if err = errors.Join(err, failure); err == nil && left.Occurrences == 0 {
			err = r.unite(step[0], step[1])
		}
	}
	return err
}

// unite keeps the older of two clusters as the whole: it is the one that people have worked on and linked to.
func (r *reindexing) unite(a, b triage.ID) error {
	a, b = r.tx.Whole(a), r.tx.Whole(b)
	whole, err := r.Cluster(min(a, b))
	part, partErr := r.Cluster(max(a, b))
	if err := errors.Join(err, partErr); err != nil || a == b {
		return err
	}
	whole.Inherit(part)
	if whole.Proposal == nil && !whole.Fix.Stands() {
		whole.Proposal = part.Proposal
	}
	var events []*triage.Event
	if whole.Fix.Stands() && !part.Fix.Stands() {
		// These reports were never held against the fix.
		for _, id := range r.tx.ClusterRuns(part.ID) {
			if run, failure := r.tx.Run(id); failure != nil || run.ReceivedAt.After(whole.Fix.At) {
				events, err = append(events, r.weigh(&whole, run)), errors.Join(err, failure)
			}
		}
	}
	r.result.Merged = append(r.result.Merged, part.ID)
	return errors.Join(err, r.save(&whole, events...),
		r.join(part, whole, triage.Event{Action: triage.Merge, Note: "They now have the same fingerprint."}), r.recount(part.ID, whole.ID))
}

func (r *reindexing) refile(next Rereading) error {
	stored, err := r.tx.VariantOccurrences(next.Run.ID)
	old := make([]triage.Variant, len(stored))
	for i, occurrence := range stored {
		var failure error
		old[i], failure = r.tx.Variant(occurrence.Variant)
		old[i].Reports -= occurrence.Count
		err, r.touched[occurrence.Cluster] = errors.Join(err, failure, r.tx.SaveVariant(r.project, &old[i])), true
	}
	if err != nil {
		return err
	}
	occurrences := make([]triage.Occurrence, len(next.Reports))
	for i, report := range next.Reports {
		var from *triage.Variant
		if at := predecessor(report, stored, old); at >= 0 {
			from, report.Occurrence.Baseline, report.Occurrence.Excused = &old[at], stored[at].Baseline, stored[at].Excused
		}
		if occurrences[i], err = r.move(next.Run, report, from); err != nil {
			return err
		}
	}
	linkLeaders(next.Reports, occurrences)
	// Runs that were alike may no longer be.
	return errors.Join(r.tx.SaveOccurrences(next.Run.ID, occurrences), r.tx.SaveLikeness(r.project, next.Run, nil))
}

// predecessor finds the occurrence that a report was part of: by its place in the log, by its shape, or by both.
func predecessor(report triage.Reported, stored []triage.Occurrence, old []triage.Variant) int {
	best, most := -1, 0
	for i, occurrence := range stored {
		fit := 0
		if occurrence.Log == report.Occurrence.Log && occurrence.Lines.Start == report.Occurrence.Lines.Start {
			fit += 2
		}
		if len(report.Shape.Lines) > 0 && slices.Equal(old[i].Lines, report.Shape.Lines) && slices.Equal(old[i].Paths, report.Shape.Paths) {
			fit += 3
		}
		if occurrence.Fingerprint == report.Shape.Fingerprint {
			fit += 6
		}
		if fit > most {
			best, most = i, fit
		}
	}
	return best
}

// move counts a report in its new variant. from is nil for one that the old parser did not find.
func (r *reindexing) move(run triage.Run, report triage.Reported, from *triage.Variant) (triage.Occurrence, error) {
	fingerprint := report.Shape.Fingerprint
	var err error
	if from != nil {
		r.result.Renames.Add(from.Fingerprint, fingerprint)
		err = r.rehome(*from, fingerprint)
		if len(report.Sample.Source) == 0 && from.Worth > report.Sample.Worth() {
			kept, failure := r.tx.VariantSample(r.project, from.ID)
			report.Sample.Source, err = kept.Source, errors.Join(err, failure)
		}
	}
	variant, _, countErr := r.count(run, &report)
	if err = errors.Join(err, countErr); err != nil {
		return triage.Occurrence{}, err
	}
	if len(variant.Pins) == 0 && variant.Reports > report.Occurrence.Count {
		// The variant's other runs move too, if it now takes a split over.
		r.touched[r.tx.Holder(r.project, variant)] = true
	}
	if from != nil && len(from.Pins) > len(variant.Pins) {
		variant.Pins = from.Pins
		err = r.tx.SaveVariant(r.project, &variant)
	}
	occurrence := report.Occurrence
	occurrence.Variant, occurrence.Cluster = variant.ID, r.tx.Holder(r.project, variant)
	r.touched[occurrence.Cluster] = true
	if from != nil {
		if step := [2]triage.ID{r.tx.Holder(r.project, *from), occurrence.Cluster}; step[0] != step[1] && !slices.Contains(r.lineage, step) {
			r.lineage = append(r.lineage, step)
		}
	}
	return occurrence, err
}

// rehome gives a new fingerprint a home. The first that comes of an old one takes its place. Each
// further one is a defect that was hidden in that cluster, and gets one of its own.
func (r *reindexing) rehome(from triage.Variant, now string) error {
	old := from.Fingerprint
	if old == now {
		r.heirs[old] = now
		return nil
	}
	excuse, err := r.tx.Excuse(r.project, old)
	if kept, failure := r.tx.Excuse(r.project, now); err == nil && failure == nil && kept.Run != excuse.Run && excuse.Replaces(kept) {
		err = r.tx.SaveExcuse(r.project, now, excuse)
	}
	home, other := r.tx.Home(r.project, old), r.tx.Home(r.project, now)
	if other != 0 && other != home && r.heirs[old] == "" && len(from.Pins) == 0 {
		r.heirs[old], r.taken = now, append(r.taken, old)
	}
	if err != nil || other != 0 {
		return err
	}
	// What a person has merged or split stays so, however finely fingerprints tell it apart.
	if r.heirs[old] == "" || len(from.Pins) > 0 || r.tx.Whole(home) != home {
		if len(from.Pins) == 0 {
			r.heirs[old] = now
		}
		return r.tx.SetHome(r.project, now, home)
	}
	id, err := r.tx.NewClusterID()
	return errors.Join(err, r.tx.SetHome(r.project, now, id))
}
