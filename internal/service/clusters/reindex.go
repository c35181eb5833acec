package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// StaleRun is a stored run whose logs now give other reports than those it is filed with.
type StaleRun struct {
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

// reindexing is one transaction of a reindex.
type reindexing struct {
	*Tracker
	*store.ReindexState
	result *triage.Reindexing
	// touched holds the clusters whose recount this transaction has asked for, and steps what Lineage lists.
	touched map[triage.ID]bool
	steps   map[[2]triage.ID]bool
}

// Refile files runs again, oldest first, and returns those that the budget left over. A new fingerprint moves into
// the cluster of the old, so URLs, merges, splits and all else that people decided stay. Reunite must follow.
func (t *Tracker) Refile(runs []StaleRun, state *store.ReindexState, result *triage.Reindexing) (left []StaleRun, err error) {
	work := &reindexing{Tracker: t, ReindexState: state, result: result, touched: map[triage.ID]bool{}, steps: map[[2]triage.ID]bool{}}
	for _, step := range state.Lineage {
		work.steps[step] = true
	}
	for len(runs) > 0 && err == nil {
		if err, runs = work.refile(runs[0]), runs[1:]; t.spent() {
			break
		}
	}
	return runs, errors.Join(err, t.tx.SaveReindexState(t.project, *state))
}

func (r *reindexing) touch(id triage.ID) error {
	if r.touched[id] {
		return nil
	}
	r.touched[id] = true
	return r.askRecount(id)
}

// found makes the clusters that a run is the first to be filed under.
func (r *reindexing) found(run triage.Run, occurrences []triage.Occurrence) error {
	for _, part := range byCluster(occurrences) {
		id := part[0].Cluster
		if r.tx.HasCluster(id) {
			continue
		}
		r.result.Created = append(r.result.Created, id)
		if err := r.observe(triage.Appearance{Run: run, Occurrences: part}, true); err != nil {
			return err
		}
	}
	return nil
}

// inherit has a cluster take over the decisions on one that a report has left for it.
func (r *reindexing) inherit(step [2]triage.ID) error {
	from, err := r.tx.Cluster(step[0])
	heir, heirErr := r.tx.Cluster(step[1])
	if err := errors.Join(err, heirErr); err != nil {
		return err
	}
	heir.Inherit(from)
	return r.save(&heir, &triage.Event{Action: triage.Reindexed, Part: from.ID, Whole: heir.ID})
}

// Reunite merges the clusters that now have one fingerprint, and each that all its reports have left.
// It goes as far as the budget does, and Recount must follow.
func (t *Tracker) Reunite(state *store.ReindexState, result *triage.Reindexing) (finished bool, err error) {
	r := &reindexing{Tracker: t, ReindexState: state, result: result}
	for {
		// Each merge goes by where the one before left the runs.
		moved, err := t.moveAll()
		finished = moved && len(r.Taken)+len(r.Lineage) == 0
		if moved && !finished {
			err = r.joinNext()
		}
		if err != nil || !moved || finished || t.spent() {
			return finished, errors.Join(err, t.tx.SaveReindexState(t.project, *state))
		}
	}
}

func (r *reindexing) joinNext() error {
	if len(r.Taken) > 0 {
		old := r.Taken[0]
		r.Taken = r.Taken[1:]
		original, other := r.tx.OriginalCluster(r.project, old), r.tx.OriginalCluster(r.project, r.Heirs[old])
		return errors.Join(r.unite(original, other), r.tx.SetOriginalCluster(r.project, r.Heirs[old], min(original, other)))
	}
	step := r.Lineage[0]
	r.Lineage = r.Lineage[1:]
	if len(r.tx.ClusterRunsAfter(r.tx.MergeRoot(step[0]), 0, 1)) > 0 {
		return nil
	}
	return r.unite(step[0], step[1])
}

// unite keeps the older of two clusters as the whole: it is the one that people have worked on and linked to.
func (r *reindexing) unite(a, b triage.ID) error {
	a, b = r.tx.MergeRoot(a), r.tx.MergeRoot(b)
	whole, err := r.Cluster(min(a, b))
	part, partErr := r.Cluster(max(a, b))
	if err := errors.Join(err, partErr); err != nil || a == b {
		return err
	}
	r.result.Merged = append(r.result.Merged, part.ID)
	return errors.Join(r.join([]triage.Cluster{part}, &whole, triage.Event{Action: triage.Merge, Note: "They now have the same fingerprint."}), r.save(&whole),
		r.tx.SaveMove(r.project, store.Move{Cluster: part.ID, Weigh: whole.Fix.Holds() && !part.Fix.Holds()}),
		r.askRecount(part.ID), r.askRecount(whole.ID))
}

func (r *reindexing) refile(next StaleRun) error {
	stored, err := r.tx.VariantOccurrences(next.Run.ID)
	old := make([]triage.Variant, len(stored))
	for i, occurrence := range stored {
		var failure error
		old[i], failure = r.tx.Variant(occurrence.Variant)
		old[i].Reports -= occurrence.Count
		err = errors.Join(err, failure, r.tx.SaveVariant(r.project, &old[i]), r.touch(occurrence.Cluster))
	}
	if err != nil {
		return err
	}
	occurrences, known := make([]triage.Occurrence, len(next.Reports)), len(r.Lineage)
	for i, report := range next.Reports {
		var from *triage.Variant
		if at := predecessor(report, stored, old); at >= 0 {
			from, report.Occurrence.Baseline, report.Occurrence.Excused = &old[at], stored[at].Baseline, stored[at].Excused
			report.Occurrence.Forced = stored[at].Forced
		}
		if occurrences[i], err = r.move(next.Run, report, from); err != nil {
			return err
		}
	}
	linkLeaders(next.Reports, occurrences)
	err = r.found(next.Run, occurrences)
	for _, step := range r.Lineage[known:] {
		err = errors.Join(err, r.inherit(step))
	}
	// Runs that were alike may no longer be.
	return errors.Join(err, r.tx.SaveOccurrences(next.Run.ID, occurrences), r.tx.SaveEquivalenceHash(r.project, next.Run, nil),
		r.tx.MarkReindexed(r.project, next.Run.ID))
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
		r.Renames.Add(from.Fingerprint, fingerprint)
		err = r.assignCluster(*from, fingerprint)
		if len(report.Sample.Source) == 0 && from.Worth > report.Sample.Quality() {
			kept, failure := r.tx.VariantSample(r.project, from.ID)
			report.Sample.Source, err = kept.Source, errors.Join(err, failure)
		}
	}
	variant, _, countErr := r.count(run, &report)
	if err = errors.Join(err, countErr); err != nil {
		return triage.Occurrence{}, err
	}
	if from != nil && len(from.Pins) > len(variant.Pins) {
		// The variant takes a split over, so its other runs move too.
		if left := r.tx.ClusterOfVariant(r.project, variant); variant.Reports > report.Occurrence.Count {
			err = errors.Join(r.tx.SaveMove(r.project, store.Move{Cluster: left}), r.touch(left))
		}
		variant.Pins = from.Pins
		err = errors.Join(err, r.tx.SaveVariant(r.project, &variant))
	}
	occurrence := report.Occurrence
	occurrence.Variant, occurrence.Cluster = variant.ID, r.tx.ClusterOfVariant(r.project, variant)
	if from != nil {
		err = errors.Join(err, r.carryPlan(from.ID, variant))
		if step := [2]triage.ID{r.tx.ClusterOfVariant(r.project, *from), occurrence.Cluster}; step[0] != step[1] && !r.steps[step] {
			r.Lineage, r.steps[step] = append(r.Lineage, step), true
		}
	}
	return occurrence, errors.Join(err, r.touch(occurrence.Cluster))
}

// assignCluster gives a new fingerprint its original cluster. The first that comes of an old one takes its place. Each
// further one is a defect that was hidden in that cluster, and gets one of its own.
func (r *reindexing) assignCluster(from triage.Variant, now string) error {
	old := from.Fingerprint
	if old == now {
		r.Heirs[old] = now
		return nil
	}
	excuse, err := r.tx.Excuse(r.project, old)
	if kept, failure := r.tx.Excuse(r.project, now); err == nil && failure == nil && kept.Run != excuse.Run && outranks(excuse, kept) {
		err = r.tx.SaveExcuse(r.project, now, excuse)
	}
	original, other := r.tx.OriginalCluster(r.project, old), r.tx.OriginalCluster(r.project, now)
	if other != 0 && other != original && r.Heirs[old] == "" && len(from.Pins) == 0 {
		r.Heirs[old], r.Taken = now, append(r.Taken, old)
	}
	if err != nil || other != 0 {
		return err
	}
	// What a person has merged or split stays so, however finely fingerprints tell it apart.
	if r.Heirs[old] == "" || len(from.Pins) > 0 || r.tx.MergeRoot(original) != original {
		if len(from.Pins) == 0 {
			r.Heirs[old] = now
		}
		return r.tx.SetOriginalCluster(r.project, now, original)
	}
	id, err := r.tx.NewClusterID()
	return errors.Join(err, r.tx.SetOriginalCluster(r.project, now, id))
}
