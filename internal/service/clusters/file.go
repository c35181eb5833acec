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
	better := map[triage.ID]triage.Sample{}
	for i, report := range reports {
		variant, improved, err := t.count(run, &report)
		if err = errors.Join(err, t.noteExcuse(run, report.Shape.Fingerprint, report.Occurrence.Excused)); err != nil {
			return err
		}
		id := t.tx.ClusterOfVariant(t.project, variant)
		occurrences[i] = report.Occurrence
		occurrences[i].Variant, occurrences[i].Cluster = variant.ID, id
		if known, has := better[id]; improved && (!has || report.Sample.Quality() > known.Quality()) {
			better[id] = report.Sample
		}
	}
	linkLeaders(reports, occurrences)
	for _, part := range byCluster(occurrences) {
		if err := t.observe(triage.Appearance{Run: run, Trial: trial, Occurrences: part}, better); err != nil {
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

// count adds a report to its variant, which it makes if need be. improved is true if the report is
// now the variant's sample.
func (t *Tracker) count(run triage.Run, report *triage.Reported) (variant triage.Variant, improved bool, err error) {
	if id := t.tx.VariantOf(t.project, report.Shape); id != 0 {
		variant, err = t.tx.Variant(id)
	} else {
		variant, err = t.newVariant(report.Shape)
	}
	if err != nil {
		return variant, false, err
	}
	if variant.Reports += report.Occurrence.Count; run.ID >= variant.LastSeen.Run {
		variant.LastSeen = run.Sighting()
	}
	// A fork's text never replaces what the project's own runs have shown.
	if improved = variant.Worth == 0 || (report.Sample.Quality() > variant.Worth && !run.Trust.Untrusted()); improved {
		variant.Worth = report.Sample.Quality()
	}
	if err := t.tx.SaveVariant(t.project, &variant); err != nil || !improved {
		return variant, false, err
	}
	report.Sample.Run, report.Sample.Variant = run.ID, variant.ID
	return variant, true, errors.Join(t.tx.SaveVariantSample(t.project, variant.Fingerprint, report.Sample), t.askForSource(run, report.Sample))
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

func (t *Tracker) observe(seen triage.Appearance, better map[triage.ID]triage.Sample) error {
	id := seen.Occurrences[0].Cluster
	cluster, err := t.tx.Cluster(id)
	if errors.Is(err, store.ErrNotFound) {
		cluster, err = triage.Cluster{ID: id}, nil
	}
	if sample, has := better[id]; has && err == nil {
		err = t.offerSample(&cluster, sample, seen.Run.Trust.Untrusted())
	}
	if err != nil {
		return err
	}
	holdFingerprints(&cluster, seen.Occurrences)
	cluster.Observe(t.project, seen)
	if err := t.excuse(&cluster); err != nil {
		return err
	}
	return t.save(&cluster, t.weigh(&cluster, seen.Run))
}

func holdFingerprints(cluster *triage.Cluster, occurrences []triage.Occurrence) {
	for _, occurrence := range occurrences {
		if !slices.Contains(cluster.Fingerprints, occurrence.Fingerprint) {
			cluster.Fingerprints = append(cluster.Fingerprints, occurrence.Fingerprint)
		}
	}
}

// offerSample shows a cluster by a sample, if that is better than the one it has.
func (t *Tracker) offerSample(cluster *triage.Cluster, sample triage.Sample, fork bool) error {
	if cluster.Occurrences > 0 {
		if kept, err := t.tx.Sample(*cluster); err != nil || fork || kept.Quality() >= sample.Quality() {
			return err
		}
	}
	return t.show(cluster, sample)
}

func (t *Tracker) show(cluster *triage.Cluster, sample triage.Sample) error {
	cluster.Describe(sample)
	return errors.Join(t.own(cluster), t.tx.SaveSample(cluster.ID, sample))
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

// excuse calls a cluster suppressed only if each of its fingerprints is: a merge widens no rule.
func (t *Tracker) excuse(cluster *triage.Cluster) error {
	all := len(cluster.Fingerprints) > 0
	for _, fingerprint := range cluster.Fingerprints {
		excuse, err := t.tx.Excuse(t.project, fingerprint)
		if err != nil {
			return err
		}
		all = all && excuse.Excused
	}
	cluster.SetExcused(all)
	return nil
}

// Judged takes the judgement of a stored run on a fingerprint that it reported, after the rules have changed.
func (t *Tracker) Judged(run triage.Run, fingerprint string, excused bool) error {
	if err := t.noteExcuse(run, fingerprint, excused); err != nil {
		return err
	}
	for _, id := range t.tx.ClustersOf(t.project, fingerprint) {
		cluster, err := t.tx.Cluster(id)
		was := cluster.Workings.Excused
		if err = errors.Join(err, t.excuse(&cluster)); err == nil && was != cluster.Workings.Excused {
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
