package store

import (
	"strings"

	"github.com/racedesk/racedesk/triage"
)

var (
	commitParents   = newScatteredDense("commit-parents")   // project, commit -> its parents
	acceptedCommits = newScatteredDense("accepted-commits") // project, a commit of the default branch
	containments    = newBucket("containments")             // project, commit, fix -> what the code host said
	codeowners      = newTable[BranchFile]("codeowners")    // project
)

// hashKey holds the abbreviation of a commit as it is, so that either form finds it, and the rest packed.
func hashKey(project triage.Project, commit string) key {
	commit = strings.ToLower(commit)
	short := min(len(commit), triage.ShortCommit)
	p := packer{data: append(idKey(project.ID), commit[:short]...)}
	p.writeText(commit[short:])
	return p.data
}

// commit finds the value of a commit, either form of whose hash may be abbreviated.
func (d dense) commit(tx *Tx, project triage.Project, commit string) (value []byte, found bool) {
	if !triage.IsCommitHash(commit) {
		return nil, false
	}
	short := strings.ToLower(commit[:triage.ShortCommit])
	prefix := append(idKey(project.ID), short...)
	for k, value := range d.forwards(tx, prefix) {
		if rest := (packer{reading: true, data: k[len(prefix):]}); triage.SameCommit(short+rest.readText(), commit) {
			return value, true
		}
	}
	return nil, false
}

// CommitHistory gives what the project's runs have shown of its history. It lasts as long as the transaction.
func (tx *Tx) CommitHistory(project triage.Project) triage.History {
	return func(commit string) (parents []string, found bool) {
		p := packer{reading: true}
		for p.data, found = commitParents.commit(tx, project, commit); len(p.data) > 0 && p.err == nil; {
			parents = append(parents, p.readText())
		}
		return parents, found
	}
}

// AddCommit keeps a commit's parents, and reports whether they were news. What is known never changes.
func (tx *Tx) AddCommit(project triage.Project, commit string, parents []string) (added bool, err error) {
	k := hashKey(project, commit)
	if commitParents.has(tx, k) {
		return false, nil
	}
	var p packer
	for _, parent := range parents {
		p.writeText(strings.ToLower(parent))
	}
	return true, commitParents.put(tx, k, p.data)
}

// Accepted reports whether a commit is known to be on the default branch.
func (tx *Tx) Accepted(project triage.Project, commit string) bool {
	_, found := acceptedCommits.commit(tx, project, commit)
	return found
}

// acceptedDigits is enough of a hash to stand for no other commit.
const acceptedDigits = 24

// Accept notes that a commit is on the default branch.
func (tx *Tx) Accept(project triage.Project, commit string) error {
	return acceptedCommits.mark(tx, hashKey(project, commit[:min(len(commit), acceptedDigits)]))
}

// Containment returns what the code host said of whether a commit contains a fix, and "" if it was not asked.
func (tx *Tx) Containment(project triage.Project, commit, fix string) triage.Containment {
	return triage.Containment(containments.in(tx).Get(idKey(project.ID).text(commit).text(fix)))
}

// SaveContainment keeps the code host's answer.
func (tx *Tx) SaveContainment(project triage.Project, commit, fix string, answer triage.Containment) error {
	return containments.in(tx).Put(idKey(project.ID).text(commit).text(fix), []byte(answer))
}

// Codeowners returns the zero BranchFile until a file is known.
func (tx *Tx) Codeowners(project triage.Project) (BranchFile, error) {
	file, _, err := codeowners.find(tx, idKey(project.ID))
	return file, err
}

// SaveCodeowners replaces the project's CODEOWNERS.
func (tx *Tx) SaveCodeowners(project triage.Project, file BranchFile) error {
	return codeowners.put(tx, idKey(project.ID), file)
}
