package clusters

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// maxCommitText bounds a commit's author and its subject.
const maxCommitText = 200

// Introduction gives the latest bisection of a cluster or of any that was merged into it, or nil.
func (t *Tracker) Introduction(cluster triage.Cluster) (latest *triage.Introduction, err error) {
	parts, err := t.Parts(cluster)
	for _, id := range parts {
		introduction, found, failure := t.tx.Introduction(id)
		if err = errors.Join(err, failure); found && (latest == nil || introduction.At.After(latest.At)) {
			latest = &introduction
		}
	}
	return latest, err
}

// Introduce stores which commit brought a cluster or, with the id 0, the one that has the fingerprint. It returns that cluster.
func (s *Service) Introduce(project triage.Project, id triage.ID, fingerprint string, found triage.Introduction, trust triage.Trust) (holder triage.ID, err error) {
	if trust.Untrusted() {
		return 0, refusal.Forbidden.Errorf("a bisection is not taken from a job that may have run an outsider's code")
	}
	if err := found.Check(); err != nil {
		return 0, refusal.Invalid.Errorf("the bisection cannot be used: %v", err)
	}
	err = s.Store.Update(func(tx *store.Tx) error {
		redactor, err := projects.Redactor(tx, project)
		if err != nil {
			return err
		}
		t := Open(tx, project, s.Now())
		if holder, err = t.holderOf(id, fingerprint); err != nil {
			return err
		}
		for _, text := range []*string{&found.Author, &found.Subject} {
			*text = printable.Truncate(redactor.String(*text), maxCommitText)
		}
		found.Commit, found.At = strings.ToLower(found.Commit), t.now
		return errors.Join(tx.SaveIntroduction(holder, found), t.record(holder, triage.Event{Action: triage.Bisected, By: found.By, Commit: found.Commit}))
	})
	return holder, err
}

// holderOf does not guess among the parts of a fingerprint that was split.
func (t *Tracker) holderOf(id triage.ID, fingerprint string) (triage.ID, error) {
	if id != 0 {
		cluster, err := t.Cluster(id)
		if err == nil && !slices.Contains(cluster.Fingerprints, fingerprint) {
			err = refusal.Invalid.Errorf("the bisection is of another race: cluster %s does not have the fingerprint %.80q", id, fingerprint)
		}
		return cluster.ID, err
	}
	held, err := t.tx.VariantsByCluster(t.project, []string{fingerprint})
	switch {
	case err != nil:
		return 0, err
	case len(held) > 1:
		return 0, refusal.Invalid.Errorf("several clusters have the fingerprint %.80q: name one with --cluster", fingerprint)
	}
	for id := range held {
		return id, nil
	}
	return 0, refusal.NotFound.Errorf("%s has no cluster with the fingerprint %.80q: upload the report first", t.project.Name, fingerprint)
}
