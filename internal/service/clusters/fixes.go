package clusters

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const (
	// recentReports is how many of a cluster's latest reports a new fix is checked against.
	recentReports = 50
	// maxParents is more than any real merge has.
	maxParents = 100
)

// tested names a run by the commit that was built, which for a pull request may be its test merge.
func tested(run triage.Run) triage.Sighting {
	sighting := run.Sighting()
	sighting.Commit = cmp.Or(run.TestedCommit, run.Commit)
	return sighting
}

// weigh holds a report against the cluster's fix, if it has one. A fork's report counts for nothing.
func (t *Tracker) weigh(cluster *triage.Cluster, run triage.Run) *triage.Event {
	if !cluster.Fix.Holds() || run.Trust.Untrusted() {
		return nil
	}
	report := tested(run)
	return cluster.CheckRegression(report, t.contains(report.Commit, cluster.Fix.Commit))
}

// placedReport is a report, with whether its commit contains the cluster's fix.
type placedReport struct {
	triage.Sighting
	answer triage.Containment
}

// placeReports holds the cluster's latest reports against its fix, and gives them oldest first. Those of forks are left out.
func (t *Tracker) placeReports(cluster triage.Cluster) ([]placedReport, error) {
	recent, err := t.tx.ClusterOccurrences(cluster, store.Page{Limit: recentReports})
	if err != nil {
		return nil, err
	}
	var reports []placedReport
	for _, occurrence := range recent.Items {
		run, err := t.tx.Run(occurrence.Run)
		if err != nil {
			return nil, err
		}
		if report := tested(run); !run.Trust.Untrusted() {
			reports = append(reports, placedReport{report, t.contains(report.Commit, cluster.Fix.Commit)})
		}
	}
	slices.Reverse(reports)
	return reports, nil
}

// firstAfterFix gives the first report from a commit that contains the fix, or nil.
func firstAfterFix(reports []placedReport) *triage.Sighting {
	for _, report := range reports {
		if report.answer == triage.Contains {
			return &report.Sighting
		}
	}
	return nil
}

// recheck is for a cluster that has gained a fix, or reports, other than by an upload.
func (t *Tracker) recheck(cluster *triage.Cluster) (*triage.Event, error) {
	if !cluster.Fix.Holds() {
		return nil, nil
	}
	reports, err := t.placeReports(*cluster)
	if report := firstAfterFix(reports); report != nil {
		return cluster.CheckRegression(*report, triage.Contains), nil
	}
	var doubt *triage.Event
	for _, report := range reports {
		if report.answer == triage.AncestryUnknown && report.At.After(cluster.Fix.At) {
			doubt = cmp.Or(doubt, cluster.CheckRegression(report.Sighting, report.answer))
		}
	}
	return doubt, err
}

// Verify takes a proof that a commit fixes a cluster. The cluster is fixed once that commit is known to
// be on the default branch, and until then the fix is proposed. A proof from a fork must not come here.
func (t *Tracker) Verify(id, proof triage.ID, commit, by string) error {
	if !triage.IsCommitHash(commit) {
		return refusal.Invalid.Errorf("%.80q is not a commit's hash", commit)
	}
	cluster, err := t.Cluster(id)
	if err != nil {
		return err
	}
	event := cluster.Verify(triage.Fix{Commit: strings.ToLower(commit), Proof: proof, By: by, At: t.now})
	if event == nil {
		return nil
	}
	if err := t.save(&cluster, event); err != nil {
		return err
	}
	return t.landAccepted()
}

// Merged says that a pull request with these commits was merged into the default branch as another.
// After a squash or a rebase, nothing else shows that a verified fix has arrived.
func (t *Tracker) Merged(commits []string, as string) error {
	if !triage.IsCommitHash(as) {
		return refusal.Invalid.Errorf("%.80q is not a commit's hash", as)
	}
	return errors.Join(t.accept([]string{as}), t.land(func(awaited string) string {
		for _, commit := range commits {
			if t.contains(commit, awaited) == triage.Contains {
				return strings.ToLower(as)
			}
		}
		return ""
	}))
}

func (t *Tracker) landAccepted() error {
	return t.land(func(awaited string) string {
		if t.tx.Accepted(t.project, awaited) {
			return awaited
		}
		return ""
	})
}

// land fixes each cluster for whose awaited commit arrivedAs names a commit of the default branch.
func (t *Tracker) land(arrivedAs func(awaited string) string) error {
	awaited := t.tx.AwaitedFixes(t.project)
	for _, id := range slices.Sorted(maps.Keys(awaited)) {
		commit := arrivedAs(awaited[id])
		if commit == "" {
			continue
		}
		if err := t.landOne(id, commit); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) landOne(id triage.ID, commit string) error {
	cluster, err := t.tx.Cluster(id)
	if err != nil {
		return err
	}
	proof, err := t.tx.Proof(cluster.Proposal.Proof)
	if err != nil {
		return err
	}
	if proof.Outdated() {
		return t.save(&cluster, cluster.Outdate())
	}
	landed := cluster.Land(commit, t.now)
	regressed, err := t.recheck(&cluster)
	return errors.Join(err, t.save(&cluster, &landed, regressed))
}

// LearnAncestry takes what a run shows of the project's history, before the run is filed. That can bring a
// verified fix to the default branch, and place a report whose ancestry was unknown.
func (t *Tracker) LearnAncestry(run triage.Run, ancestry triage.Ancestry) error {
	if run.Trust.Untrusted() {
		return nil
	}
	var news []string
	if len(ancestry) > triage.MaxAncestors {
		ancestry = nil
	}
	for _, commit := range slices.Sorted(maps.Keys(ancestry)) {
		parents := ancestry[commit]
		if len(parents) > maxParents || slices.ContainsFunc(append([]string{commit}, parents...), notHash) {
			continue
		}
		added, err := t.tx.AddCommit(t.project, commit, parents)
		if err != nil {
			return err
		}
		if added {
			news, t.history = append(news, commit), history{}
		}
	}
	var accepted []string
	for _, commit := range news {
		// A commit of the default branch whose parents were unknown closes a gap.
		if t.tx.Accepted(t.project, commit) {
			accepted = append(accepted, ancestry[commit]...)
		}
	}
	if run.OnDefaultBranch(t.project) && triage.IsCommitHash(run.Commit) {
		accepted = append(accepted, run.Commit)
	}
	err := t.accept(accepted)
	if len(accepted) > 0 {
		err = errors.Join(err, t.landAccepted())
	}
	if len(news) > 0 {
		err = errors.Join(err, t.resolveUncertainFixes())
	}
	return err
}

func notHash(text string) bool { return !triage.IsCommitHash(text) }

// accept marks commits and their ancestors as on the default branch. Each is visited once, ever.
func (t *Tracker) accept(queue []string) error {
	history := t.tx.CommitHistory(t.project)
	for ; len(queue) > 0; queue = queue[1:] {
		if t.tx.Accepted(t.project, queue[0]) {
			continue
		}
		if err := t.tx.Accept(t.project, queue[0]); err != nil {
			return err
		}
		parents, _ := history(queue[0])
		queue = append(queue, parents...)
	}
	return nil
}

func (t *Tracker) resolveUncertainFixes() error {
	for _, id := range t.tx.UncertainFixes(t.project) {
		cluster, err := t.tx.Cluster(id)
		if err != nil {
			return err
		}
		var events []*triage.Event
		for _, report := range cluster.Fix.Unplaced {
			if answer := t.contains(report.Commit, cluster.Fix.Commit); answer != triage.AncestryUnknown {
				events = append(events, cluster.CheckRegression(report, answer))
			}
		}
		if len(events) == 0 {
			continue
		}
		if err := t.save(&cluster, events...); err != nil {
			return err
		}
	}
	return nil
}

// Question asks a code host whether Commit contains Fix.
type Question struct{ Commit, Fix string }

// Questions lists what the stored history leaves open. head is the latest commit of the default branch, or "".
func (t *Tracker) Questions(head string) ([]Question, error) {
	var open []Question
	asked := map[Question]bool{}
	ask := func(commit, fix string) {
		if q := (Question{commit, fix}); triage.IsCommitHash(commit) && t.tx.Containment(t.project, commit, fix) == "" && !asked[q] {
			open, asked[q] = append(open, q), true
		}
	}
	for _, id := range t.tx.UncertainFixes(t.project) {
		cluster, err := t.tx.Cluster(id)
		if err != nil {
			return nil, err
		}
		for _, report := range cluster.Fix.Unplaced {
			ask(report.Commit, cluster.Fix.Commit)
		}
	}
	for _, fix := range t.tx.AwaitedFixes(t.project) {
		ask(head, fix)
	}
	return open, nil
}

// Answer takes a code host's word on a question.
func (t *Tracker) Answer(q Question, contains bool) error {
	answer := triage.Lacks
	if contains {
		answer = triage.Contains
	}
	err := t.tx.SaveContainment(t.project, q.Commit, q.Fix, answer)
	if contains && t.tx.Accepted(t.project, q.Commit) {
		err = errors.Join(err, t.accept([]string{q.Fix}), t.landAccepted())
	}
	return errors.Join(err, t.resolveUncertainFixes())
}
