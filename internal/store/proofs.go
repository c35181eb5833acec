package store

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/triage"
)

var (
	proofs        = newTable[triage.StoredProof]("proofs")   // proof, without its trials and records
	proofEvidence = newTable[triage.Proof]("proof-evidence") // proof
	proofUploads  = newBucket("proof-uploads")               // project, digest
	proofIndex    = newBucket("proofs-by-subject")           // project, subject, proof
)

// maxProofsShown is how many of its latest proofs a commit, a pull request or a cluster shows.
const maxProofsShown = 5

// What proofs are filed under. The empty subject holds all of a project's.
func commitSubject(commit string) string   { return string(commitPrefix(triage.Project{}, commit)) }
func pullSubject(number int) string        { return "#" + strconv.Itoa(number) }
func fixSubject(fingerprint string) string { return "fixes " + fingerprint }

func proofPrefix(project triage.Project, subject string) key { return idKey(project.ID).text(subject) }

func proofCounter(project triage.Project) key { return idKey(project.ID).text("proofs") }

// AddProof stores a proof and sets its ID. For a digest that it has seen, it gives that proof instead.
func (tx *Tx) AddProof(project triage.Project, proof *triage.StoredProof, digest []byte) (created bool, err error) {
	upload := append(idKey(project.ID), digest...)
	if id := proofUploads.in(tx).Get(upload); id != nil {
		*proof, err = tx.Proof(lastID(id))
		return false, err
	}
	if proof.ID, err = proofs.nextID(tx); err != nil {
		return false, err
	}
	err = proofEvidence.put(tx, idKey(proof.ID), proof.Proof)
	proof.Project, proof.Proof = project.Name, proof.Brief()
	err = errors.Join(err,
		proofs.put(tx, idKey(proof.ID), *proof),
		proofUploads.in(tx).Put(upload, idKey(proof.ID)),
		tx.addCount(proofCounter(project), 1),
	)
	for _, subject := range proofSubjects(*proof) {
		err = errors.Join(err, proofIndex.mark(tx, proofPrefix(project, subject).id(proof.ID)))
	}
	return true, err
}

func proofSubjects(proof triage.StoredProof) []string {
	subjects := []string{"", commitSubject(proof.Commit), pullSubject(proof.PR)}
	for _, finding := range proof.Findings {
		if finding.Targeted {
			subjects = append(subjects, finding.Fingerprint)
		}
	}
	for _, fingerprint := range proof.Fixes() {
		subjects = append(subjects, fixSubject(fingerprint))
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// Proof returns one proof, without its trials and records.
func (tx *Tx) Proof(id triage.ID) (triage.StoredProof, error) {
	proof, err := proofs.get(tx, idKey(id), "proof "+id.String())
	redactProof(&proof.Proof)
	return proof, err
}

// ProofWithEvidence returns one proof with its trials and records.
func (tx *Tx) ProofWithEvidence(id triage.ID) (proof triage.StoredProof, err error) {
	if proof, err = tx.Proof(id); err == nil {
		proof.Proof, err = proofEvidence.get(tx, idKey(id), "the evidence of proof "+id.String())
		redactProof(&proof.Proof)
	}
	return proof, err
}

// Proofs lists a project's proofs, newest first.
func (tx *Tx) Proofs(project triage.Project, page Page) (List[triage.StoredProof], error) {
	return tx.proofsOf(project, "", tx.count(proofCounter(project)), page)
}

func (tx *Tx) proofsOf(project triage.Project, subject string, total int, page Page) (List[triage.StoredProof], error) {
	return listing[triage.StoredProof]{
		index: proofIndex, prefix: proofPrefix(project, subject), total: total,
		load: func(k, _ []byte) (triage.StoredProof, error) { return tx.Proof(lastID(k)) },
	}.page(tx, page)
}

func (tx *Tx) latestProofs(project triage.Project, subjects ...string) ([]triage.StoredProof, error) {
	var found []triage.StoredProof
	for _, subject := range subjects {
		list, err := tx.proofsOf(project, subject, 0, Page{Limit: maxProofsShown})
		if err != nil {
			return nil, err
		}
		found = append(found, list.Items...)
	}
	slices.SortFunc(found, func(a, b triage.StoredProof) int { return cmp.Compare(b.ID, a.ID) })
	found = slices.CompactFunc(found, func(a, b triage.StoredProof) bool { return a.ID == b.ID })
	return found[:min(len(found), maxProofsShown)], nil
}

// RunProofs returns the latest proofs of a run's commit and of its pull request, newest first.
func (tx *Tx) RunProofs(run triage.Run) ([]triage.StoredProof, error) {
	project, err := tx.Project(run.Project)
	if err != nil {
		return nil, err
	}
	subjects := []string{commitSubject(run.Commit)}
	if run.PR > 0 {
		subjects = append(subjects, pullSubject(run.PR))
	}
	found, err := tx.latestProofs(project, subjects...)
	return slices.DeleteFunc(found, func(proof triage.StoredProof) bool {
		return !triage.SameCommit(proof.Commit, run.Commit) && (run.PR == 0 || proof.PR != run.PR)
	}), err
}

// FingerprintProofs returns the latest proofs, verified or not, that target any of the fingerprints.
func (tx *Tx) FingerprintProofs(project triage.Project, fingerprints ...string) ([]triage.StoredProof, error) {
	return tx.latestProofs(project, fingerprints...)
}

// FixingProofs returns the latest proofs that verify a fix for the fingerprint.
func (tx *Tx) FixingProofs(project triage.Project, fingerprint string) ([]triage.StoredProof, error) {
	return tx.latestProofs(project, fixSubject(fingerprint))
}

// ProofsAbout yields all the proofs of a commit, and all that target one of the fingerprints. One may come twice.
func (tx *Tx) ProofsAbout(project triage.Project, commit string, fingerprints []string) iter.Seq2[triage.StoredProof, error] {
	return func(yield func(triage.StoredProof, error) bool) {
		for _, subject := range append([]string{commitSubject(commit)}, fingerprints...) {
			for _, id := range proofIndex.ids(tx, proofPrefix(project, subject)) {
				if !yield(tx.Proof(id)) {
					return
				}
			}
		}
	}
}
