package baselines

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// followedRuns bounds the runs that one arrival marks anew, for its commit and for each of its clusters.
const followedRuns = 30

// Follow takes in a run that has just been filed. Runs that came before it, of changes that build on
// its commit, get their marks anew. No result depends on a mark, so no log is read.
func Follow(tx *store.Tx, project triage.Project, arrived triage.Run, record *triage.Record) error {
	reported, err := tx.RunOccurrences(arrived.ID)
	if base := QueryOf(arrived, record).Commit; triage.IsCommitHash(base) && slices.ContainsFunc(reported, isOpen) {
		err = errors.Join(err, tx.AwaitBase(project, base, arrived.ID))
	}
	if err != nil || arrived.Trust != triage.Own || !triage.IsCommitHash(arrived.Commit) {
		return err
	}
	waiting := map[triage.ID]bool{}
	for _, id := range tx.AwaitingBase(project, arrived.Commit, countedRuns) {
		waiting[id] = true
	}
	for _, occurrence := range reported[:min(len(reported), maxCompared)] {
		others, err := tx.ClusterOccurrences(triage.Cluster{ID: occurrence.Cluster}, store.Page{Limit: followedRuns})
		if err != nil {
			return err
		}
		for _, other := range others.Items {
			waiting[other.Run] = waiting[other.Run] || isOpen(other)
		}
	}
	done := map[triage.ID]bool{arrived.ID: true}
	for _, id := range slices.Sorted(maps.Keys(waiting)) {
		if waiting[id] && !done[id] {
			err = errors.Join(err, follow(tx, project, id, arrived, done))
		}
	}
	return err
}

func isOpen(o triage.Occurrence) bool { return o.Baseline != triage.PreExisting }

func follow(tx *store.Tx, project triage.Project, id triage.ID, arrived triage.Run, done map[triage.ID]bool) error {
	done[id] = true
	run, err := tx.Run(id)
	if err != nil || run.PR != 0 && run.PR == arrived.PR || triage.SameCommit(run.Commit, arrived.Commit) {
		return err
	}
	record, err := tx.Record(id)
	if err != nil {
		return err
	}
	query := QueryOf(run, record)
	query.late = true
	if l := (&lineage{Query: query, history: tx.CommitHistory(project)}); !l.isAncestor(arrived) {
		return nil
	}
	// A rerun answers for this run's races, and is the one that the comment shows.
	siblings, err := tx.LatestCommitRuns(project, run.Commit, followedRuns)
	for _, rerun := range siblings {
		earlier, unread := tx.EarlierRuns(rerun.ID)
		if err = errors.Join(err, unread); err == nil && slices.Contains(earlier, id) && !done[rerun.ID] {
			err = follow(tx, project, rerun.ID, arrived, done)
		}
	}
	return errors.Join(err, markAnew(tx, project, run, record, query))
}

func markAnew(tx *store.Tx, project triage.Project, run triage.Run, record *triage.Record, query Query) error {
	inputs, err := tx.VerdictInputs(run.ID)
	reported, unread := tx.VariantOccurrences(run.ID)
	answered := slices.Clone(reported)
	for _, id := range inputs.Earlier {
		earlier, failure := tx.RunOccurrences(id)
		answered, err = append(answered, earlier...), errors.Join(err, failure)
	}
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	var fingerprints []string
	for _, occurrence := range answered {
		fingerprints = append(fingerprints, occurrence.Fingerprint)
	}
	fingerprints = slices.Compact(slices.Sorted(slices.Values(fingerprints)))
	baseline, err := Compare(tx, project, query, fingerprints, func(string) triage.Hits { return triage.Hits{} })
	if err != nil {
		return err
	}
	baseline.Keep(fingerprints)
	keepReports(&baseline, cmp.Or(inputs.Baseline, &triage.Baseline{}))
	addsAccess := record != nil && slices.ContainsFunc(record.AccessLines, func(line triage.AccessLine) bool { return line.Added })
	for i, occurrence := range reported {
		// Without the log there are no lines, so a mark that an added access may have given stands, unless the base has the race.
		report := triage.Report{Fingerprint: occurrence.Fingerprint, Conflict: parsers.Conflict{Detector: parsers.Detector(run.Detector)}}
		if mark, _ := triage.NoveltyOf(report, record, &baseline); mark != triage.UnknownNovelty || !addsAccess {
			reported[i].Baseline = mark
		}
	}
	inputs.Baseline = &baseline
	if err = tx.SaveVerdictInputs(run.ID, inputs); len(reported) > 0 {
		err = errors.Join(err, tx.SaveOccurrences(run.ID, reported))
	}
	return errors.Join(err, outbox.VerdictChanged(tx, project, run))
}

// keepReports lets nothing that arrives undo a report that was known.
func keepReports(baseline, old *triage.Baseline) {
	for _, fingerprint := range old.Fingerprints {
		if !slices.Contains(baseline.Fingerprints, fingerprint) {
			known := triage.Comparison{Fingerprint: fingerprint, Commit: cmp.Or(old.ComparisonOf(fingerprint).Commit, old.Commit)}
			baseline.Comparisons = slices.DeleteFunc(baseline.Comparisons, func(c triage.Comparison) bool { return c.Fingerprint == fingerprint })
			baseline.Fingerprints, baseline.Comparisons = append(baseline.Fingerprints, fingerprint), append(baseline.Comparisons, known)
		}
	}
}
