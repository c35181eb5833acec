// Package diagnoses keeps a cluster's briefs, the answers to them, and the runs that reproduce an answer.
// The checks of an answer are package diagnosis's.
package diagnoses

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// Service changes the diagnoses of one store.
type Service struct {
	Store *store.Store
	Now   func() time.Time
}

// Answer is an analyst's answer to a brief.
type Answer struct {
	Brief           triage.ID
	Analyst, Answer string
}

// Reproduction names a diagnosis, and the run of its regression test.
type Reproduction struct{ Diagnosis, Run triage.ID }

// AddBrief redacts and stores a brief. For a repeat, added is false.
func (s Service) AddBrief(project triage.Project, cluster triage.ID, commit, text string) (brief diagnosis.Brief, added bool, err error) {
	if text, err = s.redacted(project, text); err != nil {
		return brief, false, err
	}
	brief = diagnosis.Brief{Cluster: cluster, Commit: commit, CreatedAt: s.Now(), Text: text}
	if !brief.HasSource() {
		return brief, false, refusal.Invalid.Errorf("the text shows no source: send what 'racedesk brief' writes")
	}
	added, err = store.Write(s.Store, func(tx *store.Tx) (bool, error) { return tx.AddBrief(&brief) })
	return brief, added, err
}

// Add checks an answer against the stored brief, whatever its sender has checked.
func (s Service) Add(project triage.Project, cluster triage.ID, request Answer, by string) (d diagnosis.Diagnosis, added bool, err error) {
	if request.Brief == 0 {
		return d, false, refusal.Invalid.Errorf("the brief is missing: give the id of the one that is answered")
	}
	brief, err := store.Read(s.Store, func(tx *store.Tx) (diagnosis.Brief, error) { return tx.Brief(request.Brief) })
	if errors.Is(err, store.ErrNotFound) || err == nil && brief.Cluster != cluster {
		return d, false, refusal.NotFound.Errorf("cluster %s has no brief %s", cluster, request.Brief)
	}
	answer, redactErr := s.redacted(project, request.Answer)
	if err = cmp.Or(err, redactErr); err != nil {
		return d, false, err
	}
	if d, err = diagnosis.New(brief, cmp.Or(strings.TrimSpace(request.Analyst), by), answer, s.Now()); err != nil {
		return d, false, err
	}
	d.By = by
	added, err = store.Write(s.Store, func(tx *store.Tx) (bool, error) { return tx.AddDiagnosis(&d) })
	return d, added, err
}

// LinkReproduction records that a run reproduced what a diagnosis predicts.
func (s Service) LinkReproduction(project triage.Project, cluster triage.ID, request Reproduction, by string) (d diagnosis.Diagnosis, err error) {
	if request.Diagnosis == 0 || request.Run == 0 {
		return d, refusal.Invalid.Errorf("give the id of a diagnosis and the id of a run")
	}
	err = s.Store.Update(func(tx *store.Tx) (err error) {
		parts, err := clusters.Open(tx, project, s.Now()).MergedWith(cluster)
		if err != nil {
			return err
		}
		if d, err = tx.Diagnosis(request.Diagnosis); errors.Is(err, store.ErrNotFound) || err == nil && !slices.Contains(parts, d.Cluster) {
			return refusal.NotFound.Errorf("cluster %s has no diagnosis %s", cluster, request.Diagnosis)
		} else if err != nil {
			return err
		}
		diagnosed, err := tx.Cluster(d.Cluster)
		if err != nil {
			return err
		}
		switch reported, err := tx.RunReported(request.Run, parts); {
		case err != nil:
			return err
		case !d.Possible():
			return refusal.Invalid.Errorf("diagnosis %s has no POSSIBLE schedule, so there is nothing to reproduce", d.ID)
		case !reported:
			return refusal.Invalid.Errorf("run %s did not report cluster %s, so it reproduces nothing", request.Run, cluster)
		case request.Run == diagnosed.FirstSeen.Run:
			return refusal.Invalid.Errorf("run %s is the report that the diagnosis explains: link a run of its regression test", request.Run)
		}
		d.Reproduction = &diagnosis.Reproduction{Run: request.Run, By: by, At: s.Now()}
		return tx.SaveDiagnosis(d)
	})
	return d, err
}

func (s Service) redacted(project triage.Project, text string) (string, error) {
	redactor, err := store.Read(s.Store, func(tx *store.Tx) (*redact.Redactor, error) { return projects.Redactor(tx, project) })
	if err != nil {
		return "", err
	}
	return redactor.String(text), nil
}
