package store

import (
	"bytes"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

var (
	commitParents   = newBucket("commit-parents")        // project, commit -> its parents, with spaces between
	acceptedCommits = newBucket("accepted-commits")      // project, a commit of the default branch
	containments    = newBucket("containments")          // project, commit, fix -> what the code host said
	codeowners      = newTable[Codeowners]("codeowners") // project
)

func hashKey(project triage.Project, commit string) key {
	return append(idKey(project.ID), strings.ToLower(commit)...)
}

// commit finds the value of a commit, either form of whose hash may be abbreviated.
func (b bucket) commit(tx *Tx, project triage.Project, commit string) (value []byte, found bool) {
	if !triage.IsCommitHash(commit) {
		return nil, false
	}
	prefix, cursor := hashKey(project, commit[:triage.ShortCommit]), b.in(tx).Cursor()
	for k, value := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, value = cursor.Next() {
		if triage.SameCommit(string(k[len(idKey(0)):]), commit) {
			return value, true
		}
	}
	return nil, false
}

// CommitHistory gives what the project's runs have shown of its history. It lasts as long as the transaction.
func (tx *Tx) CommitHistory(project triage.Project) triage.History {
	return func(commit string) ([]string, bool) {
		parents, found := commitParents.commit(tx, project, commit)
		return strings.Fields(string(parents)), found
	}
}

// AddCommit keeps a commit's parents, and reports whether they were news. What is known never changes.
func (tx *Tx) AddCommit(project triage.Project, commit string, parents []string) (added bool, err error) {
	k := hashKey(project, commit)
	if commitParents.in(tx).Get(k) != nil {
		return false, nil
	}
	// The leading space keeps a root's value from being empty.
	return true, commitParents.in(tx).Put(k, []byte(" "+strings.ToLower(strings.Join(parents, " "))))
}

// Accepted reports whether a commit is known to be on the default branch.
func (tx *Tx) Accepted(project triage.Project, commit string) bool {
	_, found := acceptedCommits.commit(tx, project, commit)
	return found
}

// Accept notes that a commit is on the default branch.
func (tx *Tx) Accept(project triage.Project, commit string) error {
	return acceptedCommits.mark(tx, hashKey(project, commit))
}

// Containment returns what the code host said of whether a commit contains a fix, and "" if it was not asked.
func (tx *Tx) Containment(project triage.Project, commit, fix string) triage.Containment {
	return triage.Containment(containments.in(tx).Get(idKey(project.ID).text(commit).text(fix)))
}

// SaveContainment keeps the code host's answer.
func (tx *Tx) SaveContainment(project triage.Project, commit, fix string, answer triage.Containment) error {
	return containments.in(tx).Put(idKey(project.ID).text(commit).text(fix), []byte(answer))
}

// Codeowners is the CODEOWNERS file of the default branch, as of a commit.
type Codeowners struct {
	Text   string    `json:"text"`
	Run    triage.ID `json:"run,omitempty"`
	Commit string    `json:"commit,omitempty"`
}

// Codeowners returns the zero Codeowners until a file is known.
func (tx *Tx) Codeowners(project triage.Project) (Codeowners, error) {
	file, _, err := codeowners.find(tx, idKey(project.ID))
	return file, err
}

// SaveCodeowners replaces the project's CODEOWNERS.
func (tx *Tx) SaveCodeowners(project triage.Project, file Codeowners) error {
	return codeowners.put(tx, idKey(project.ID), file)
}
