// Package projects keeps a project's settings, and reads the policy that its default branch has set.
package projects

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const maxBranchName = 255

// Service changes the projects of one store.
type Service struct {
	Store *store.Store
	Now   func() time.Time
}

// Create makes a project whose name no other has.
func (s Service) Create(name string) (triage.Project, error) {
	name = strings.TrimSpace(name)
	if err := triage.CheckProjectName(name); err != nil {
		return triage.Project{}, refusal.Invalid.Errorf("%v", err)
	}
	return store.Write(s.Store, func(tx *store.Tx) (triage.Project, error) {
		if project, err := tx.Project(name); !errors.Is(err, store.ErrNotFound) {
			return project, cmp.Or(err, refusal.Conflict.Errorf("the project %s exists already", project.Name))
		}
		return tx.EnsureProject(name, s.Now())
	})
}

// Change changes the settings of a project, which is made if it is new.
func (s Service) Change(name string, change triage.ProjectChange) (triage.Project, error) {
	if change.Redact != nil {
		var budget redact.Budget
		for _, pattern := range *change.Redact {
			if err := budget.Check(pattern); err != nil {
				return triage.Project{}, refusal.Invalid.Errorf("redaction pattern %.80q: %v", pattern, err)
			}
		}
	}
	if change.DefaultBranch != nil && len(*change.DefaultBranch) > maxBranchName {
		return triage.Project{}, refusal.Invalid.Errorf("default_branch is longer than %d bytes", maxBranchName)
	}
	return store.Write(s.Store, func(tx *store.Tx) (triage.Project, error) {
		project, err := tx.EnsureProject(name, s.Now())
		if err != nil {
			return project, err
		}
		change.Apply(&project)
		return project, tx.SaveProject(project)
	})
}
