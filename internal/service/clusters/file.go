package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// File puts what a new run reported into clusters. It touches no cluster that the run did not report.
func (t *Tracker) File(run triage.Run, record *triage.Record, reports []triage.Reported) error {
	trial, err := t.tx.AddTrial(t.project, run, triage.WorkloadKey(t.project, run, record))
	if err != nil || len(reports) == 0 {
		return err
	}
	occurrences := make([]triage.Occurrence, len(reports))
	resampled := map[triage.ID]bool{}
	t.fresh = map[triage.ID]triage.Sample{}
	for i, report := range reports {
		variant, changed, err := t.count(run, &report)
		if err = errors.Join(err, t.noteExcuse(run, report.Shape.Fingerprint, report.Occurrence.Excused)); err != nil {
			return err
		}
		id := t.tx.ClusterOfVariant(t.project, variant)
		occurrences[i] = report.Occurrence
		occurrences[i].Variant, occurrences[i].Cluster = variant.ID, id
		if resampled[id] = resampled[id] || changed; report.Sample.Variant != 0 {
			t.fresh[variant.ID] = report.Sample
		}
	}
	linkLeaders(reports, occurrences)
	for _, part := range byCluster(occurrences) {
		if err := t.observe(triage.Appearance{Run: run, Trial: trial, Occurrences: part}, resampled[part[0].Cluster]); err != nil {
			return err
		}
	}
	return errors.Join(t.tx.SaveOccurrences(run.ID, occurrences), t.keepPlans(run, record, occurrences))
}

func linkLeaders(reports []triage.Reported, occurrences []triage.Occurrence) {
	for i, report := range reports {
		if report.After >= 0 {
			occurrences[i].Leader = occurrences[report.After].Variant
		}
	}
}

// byCluster groups a run's occurrences, in order of appearance.
func byCluster(occurrences []triage.Occurrence) [][]triage.Occurrence {
	var parts [][]triage.Occurrence
	index := map[triage.ID]int{}
	for _, occurrence := range occurrences {
		if _, seen := index[occurrence.Cluster]; !seen {
			index[occurrence.Cluster], parts = len(parts), append(parts, nil)
		}
		parts[index[occurrence.Cluster]] = append(parts[index[occurrence.Cluster]], occurrence)
	}
	return parts
}

// count adds a report to its variant, which it makes if need be. changed is true if the variant's cluster
// may now be shown by another sample.
func (t *Tracker) count(run triage.Run, report *triage.Reported) (variant triage.Variant, changed bool, err error) {
	if id := t.tx.VariantOf(t.project, report.Shape); id != 0 {
		variant, err = t.tx.Variant(id)
	} else {
		variant, err = t.newVariant(report.Shape)
	}
	at, recencyErr := t.recency(run)
	if err := errors.Join(err, recencyErr); err != nil {
		return variant, false, err
	}
	if variant.Reports += report.Occurrence.Count; run.ID >= variant.LastSeen.Run {
		variant.LastSeen = run.Sighting()
	}
	was := variant
	taken := variant.Offer(report.Sample, run.Trust.Untrusted(), at)
	if err := t.tx.SaveVariant(t.project, &variant); err != nil || !taken {
		return variant, variant.Latest != was.Latest, err
	}
	report.Sample.Run, report.Sample.Variant = run.ID, variant.ID
	if variant.Worth != was.Worth || was.Fork {
		// Not for each later run, which would ask as often for a file that is not there.
		err = t.askForSource(run, report.Sample)
	}
	return variant, true, errors.Join(err, t.tx.SaveVariantSample(t.project, variant.Fingerprint, report.Sample))
}

func (t *Tracker) newVariant(shape triage.Shape) (triage.Variant, error) {
	variant := triage.Variant{Shape: shape}
	if t.tx.OriginalCluster(t.project, shape.Fingerprint) == 0 {
		id, err := t.tx.NewClusterID()
		return variant, errors.Join(err, t.tx.SetOriginalCluster(t.project, shape.Fingerprint, id))
	}
	if !t.tx.WasSplit(t.project, shape.Fingerprint) {
		return variant, nil
	}
	known, err := t.tx.Variants(t.project, shape.Fingerprint)
	variant.Pins = triage.PinsFor(shape, known)
	return variant, err
}

func (t *Tracker) observe(seen triage.Appearance, resampled bool) error {
	id := seen.Occurrences[0].Cluster
	cluster, err := t.tx.Cluster(id)
	if errors.Is(err, store.ErrNotFound) {
		cluster, err = triage.Cluster{ID: id}, nil
	}
	if holdFingerprints(&cluster, seen.Occurrences); err == nil && resampled {
		err = t.resample(&cluster, seen.Occurrences)
	}
	if err != nil {
		return err
	}
	cluster.Observe(t.project, seen)
	excused, err := t.excused(cluster)
	if err != nil {
		return err
	}
	cluster.SetExcused(excused)
	return t.save(&cluster, t.weigh(&cluster, seen.Run))
}

func holdFingerprints(cluster *triage.Cluster, occurrences []triage.Occurrence) {
	for _, occurrence := range occurrences {
		if !slices.Contains(cluster.Fingerprints, occurrence.Fingerprint) {
			cluster.Fingerprints = append(cluster.Fingerprints, occurrence.Fingerprint)
		}
	}
}

// noteExcuse keeps the judgement of the latest run, among those that speak for the project.
func (t *Tracker) noteExcuse(run triage.Run, fingerprint string, excused bool) error {
	kept, err := t.tx.Excuse(t.project, fingerprint)
	next := store.Excuse{Run: run.ID, Excused: excused, Fork: run.Trust.Untrusted(), OnDefaultBranch: run.OnDefaultBranch(t.project)}
	if err != nil || kept == next || !outranks(next, kept) {
		return err
	}
	return t.tx.SaveExcuse(t.project, fingerprint, next)
}

// excused calls a cluster suppressed only if each of its fingerprints is: a merge widens no rule.
func (t *Tracker) excused(cluster triage.Cluster) (bool, error) {
	for _, fingerprint := range cluster.Fingerprints {
		if excuse, err := t.tx.Excuse(t.project, fingerprint); err != nil || !excuse.Excused {
			return false, err
		}
	}
	return len(cluster.Fingerprints) > 0, nil
}

// Judged takes the judgement of a stored run on a fingerprint that it reported, after the rules have changed.
func (t *Tracker) Judged(run triage.Run, fingerprint string, excused bool) error {
	if err := t.noteExcuse(run, fingerprint, excused); err != nil {
		return err
	}
	for _, id := range t.tx.ClustersOf(t.project, fingerprint) {
		cluster, err := t.tx.Cluster(id)
		excused, failure := t.excused(cluster)
		if err = errors.Join(err, failure); err == nil && excused != cluster.Workings.Excused {
			cluster.SetExcused(excused)
			err = t.save(&cluster)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// outranks reports whether a new judgement stands in place of a kept one. A branch brings rules of its
// own choosing, so the default branch speaks before any other, and any other before a fork.
func outranks(next, kept store.Excuse) bool {
	switch {
	case next.Run == 0 || kept.Run == 0:
		return next.Run != 0
	case next.OnDefaultBranch != kept.OnDefaultBranch:
		return next.OnDefaultBranch
	case next.Fork != kept.Fork:
		return kept.Fork
	}
	return next.Run >= kept.Run
}
