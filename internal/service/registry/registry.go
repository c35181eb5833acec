// Package registry keeps a project's suppressions in the store: what people do to them, what runs
// show of them, and the meeting that reviews them. The decisions are package suppressions'.
package registry

import (
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Registry is one project's suppressions, within one transaction.
type Registry struct {
	tx      *store.Tx
	project triage.Project
	// Terms are what the project holds its rules to.
	Terms suppressions.Terms
	// jobs is nil until recentJobs has read them.
	jobs []string
}

// Open gives a project's registry at a moment.
func Open(tx *store.Tx, project triage.Project, now time.Time) (*Registry, error) {
	r := &Registry{tx: tx, project: project, Terms: suppressions.Terms{Now: now, Roots: []string{project.Name, project.Repository()}}}
	kept, err := tx.Policy(project)
	if err != nil || kept.Text == "" {
		return r, err
	}
	// A policy that no longer parses leaves the usual limit in force.
	if file, invalid := policy.ParseKept(kept.Text); invalid == nil {
		r.Terms.MaxDays = file.MaxSuppressionDays
	}
	return r, nil
}

// Rules gives the rules that have not been removed, oldest first.
func (r *Registry) Rules() ([]suppressions.Rule, error) {
	entries, err := r.tx.AllRules(r.project, false)
	return suppressions.RulesOf(entries), err
}

// save stores a new revision of a rule, and asks for the runs that it bears on to be judged again.
func (r *Registry) save(entry *suppressions.Entry, moreFingerprints []string) error {
	if err := errors.Join(r.queueUnlisted(entry.ID), r.tx.SaveRule(r.project, entry)); err != nil {
		return err
	}
	usage, err := r.tx.RuleUsage(r.project, entry.ID)
	for _, fingerprint := range slices.Concat(entry.Fingerprints, usage.Drift, moreFingerprints) {
		for _, cluster := range r.tx.ClustersOf(r.project, fingerprint) {
			err = errors.Join(err, r.tx.QueueReevaluation(cluster))
		}
	}
	return err
}

// queueUnlisted is for a rule that is about to change. With no clusters yet it has excused all that it
// matched, and what it excused in a fork's run is not in its drift: only its queued expiry tells.
func (r *Registry) queueUnlisted(id string) error {
	if id == "" {
		return nil
	}
	stored, err := r.entry(id)
	if err != nil || len(stored.Fingerprints) > 0 {
		return err
	}
	return r.tx.QueueExcusedUntil(r.project, stored.ExpiresAt)
}

// knownPage is how many clusters are read in one transaction.
const knownPage = 500

// LoadClusters reads all of a project's clusters, oldest first. It is slow for a large project, and so is
// done before the write that needs it. A cluster that arrives in between is not approved: that is safe.
func LoadClusters(s *store.Store, project triage.Project) (suppressions.Clusters, error) {
	var known suppressions.Clusters
	for page := (store.Page{Limit: knownPage}); ; {
		err := s.View(func(tx *store.Tx) error {
			list, err := tx.Clusters(project, page)
			page.Cursor = list.Next
			for _, cluster := range list.Items {
				described, failure := describe(tx, project, cluster)
				known, err = append(known, described), errors.Join(err, failure)
			}
			return err
		})
		if err != nil || page.Cursor == "" {
			slices.Reverse(known)
			return known, err
		}
	}
}

func describe(tx *store.Tx, project triage.Project, cluster triage.Cluster) (suppressions.Cluster, error) {
	sample, err := tx.Sample(cluster)
	known := sample.Checkout.KnownCluster(sample.Conflict, cluster.Fingerprints...)
	known.ID, known.Title, known.Fixed = cluster.ID.String(), cluster.Title, cluster.Fix != nil
	if err != nil || cluster.Fix == nil || cluster.Fix.Holds() {
		return known, err
	}
	// A change that undoes the fix has not reopened the race until it is merged.
	back, err := reportedIn(tx, cluster, func(run triage.Run) bool {
		return run.ID >= cluster.Fix.Regression.Run && run.OnDefaultBranch(project)
	})
	known.Fixed = !back
	return known, err
}

// reportedIn reports whether one of the runs that reported a cluster is a wanted one.
func reportedIn(tx *store.Tx, cluster triage.Cluster, wanted func(triage.Run) bool) (bool, error) {
	for page := (store.Page{}); ; {
		occurrences, err := tx.ClusterOccurrences(cluster, page)
		for _, occurrence := range occurrences.Items {
			if run, err := tx.Run(occurrence.Run); err != nil || wanted(run) {
				return err == nil, err
			}
		}
		if page.Cursor = occurrences.Next; err != nil || page.Cursor == "" {
			return false, err
		}
	}
}

// Cluster describes one of the project's clusters, and refuses an ID that is not of one.
func (r *Registry) Cluster(id string) (suppressions.Cluster, error) {
	parsed, _ := triage.ParseID(id)
	cluster, err := r.tx.Cluster(parsed)
	if errors.Is(err, store.ErrNotFound) || (err == nil && cluster.Project != r.project.Name) {
		err = refusal.Invalid.Errorf("%s has no cluster %q", r.project.Name, id)
	}
	if err != nil {
		return suppressions.Cluster{}, err
	}
	return describe(r.tx, r.project, cluster)
}
