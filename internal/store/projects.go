package store

import (
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var (
	projects = newTable[triage.Project]("projects") // name in lower case
	policies = newTable[BranchFile]("policies")     // project
)

func projectKey(name string) key { return key(strings.ToLower(name)) }

// Project returns the project of that name, in any case.
func (tx *Tx) Project(name string) (triage.Project, error) {
	return projects.get(tx, projectKey(name), "project "+name)
}

// Projects returns every project, by name.
func (tx *Tx) Projects() ([]triage.Project, error) {
	all, err := projects.all(tx, nil)
	slices.Reverse(all)
	return all, err
}

// ProjectList is Projects a page at a time, from the end of the alphabet.
func (tx *Tx) ProjectList(page Page) (List[triage.Project], error) {
	return listing[triage.Project]{
		index: projects.bucket, total: int(projects.in(tx).Sequence()),
		load: func(_, data []byte) (triage.Project, error) { return projects.decode(data) },
	}.page(tx, page)
}

// EnsureProject returns the project of that name, and makes it if there is none.
func (tx *Tx) EnsureProject(name string, now time.Time) (triage.Project, error) {
	project, found, err := projects.find(tx, projectKey(name))
	if found || err != nil {
		return project, err
	}
	project = triage.Project{Name: name, CreatedAt: now}
	if project.ID, err = projects.nextID(tx); err != nil {
		return project, err
	}
	return project, tx.SaveProject(project)
}

// SaveProject stores the changed settings of a project.
func (tx *Tx) SaveProject(project triage.Project) error {
	return projects.put(tx, projectKey(project.Name), project)
}

// BranchFile is a file of the default branch as of a commit, with the run that brought it if one did.
type BranchFile struct {
	Text   string    `json:"text"`
	Run    triage.ID `json:"run,omitempty"`
	Commit string    `json:"commit,omitempty"`
}

// Policy returns the project's policy, which is the zero BranchFile until one is sent.
func (tx *Tx) Policy(project triage.Project) (BranchFile, error) {
	policy, _, err := policies.find(tx, idKey(project.ID))
	return policy, err
}

// SavePolicy replaces the project's policy.
func (tx *Tx) SavePolicy(project triage.Project, policy BranchFile) error {
	return policies.put(tx, idKey(project.ID), policy)
}
