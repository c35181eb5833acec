package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// format1Buckets are those that format 2 does without. Format 1 kept a run as JSON, and each index as a plain bucket.
var format1Buckets = strings.Fields(`runs records grounds rule-sets trials occurrences uploads pull-commits commit-parents accepted-commits
	runs-by-project runs-by-commit runs-by-branch runs-by-pull runs-by-cluster inbox-rows`)

// leaveFormat1 stores each run, commit and row of the inbox anew.
func (tx *Tx) leaveFormat1() error {
	for _, name := range format1Buckets {
		if _, err := tx.bolt.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	all, err := tx.Projects()
	if err != nil {
		return err
	}
	for _, project := range all {
		if err := errors.Join(tx.moveCommits(project), tx.rebuildInbox(project)); err != nil {
			return err
		}
	}
	digests := map[triage.ID]string{}
	for k, run := range bucket("uploads").backwards(tx, nil, nil) {
		digests[lastID(run)] = shortDigest(k[len(idKey(0)):])
	}
	old := table[triage.Run]{bucket: "runs"}
	err = old.in(tx).ForEach(func(k, data []byte) error {
		run, err := old.decode(data)
		if err == nil {
			err = tx.moveRun(storedRun{run, digests[run.ID]})
		}
		if err != nil {
			return fmt.Errorf("run %s: %w", lastID(k), err)
		}
		return nil
	})
	err = errors.Join(err, runs.blocks.in(tx).SetSequence(old.in(tx).Sequence()))
	for _, name := range format1Buckets {
		err = errors.Join(err, tx.bolt.DeleteBucket([]byte(name)))
	}
	return err
}

func (tx *Tx) moveCommits(project triage.Project) (err error) {
	prefix := idKey(project.ID)
	for k, parents := range bucket("commit-parents").backwards(tx, prefix, nil) {
		_, failure := tx.AddCommit(project, string(k[len(prefix):]), strings.Fields(string(parents)))
		err = errors.Join(err, failure)
	}
	for k := range bucket("accepted-commits").backwards(tx, prefix, nil) {
		err = errors.Join(err, tx.Accept(project, string(k[len(prefix):])))
	}
	for k := range bucket("pull-commits").backwards(tx, prefix, nil) {
		err = errors.Join(err, counters.in(tx).Delete(prefix.text("pull-commits").id(lastID(k[:2*len(prefix)]))))
	}
	return err
}

func (tx *Tx) moveRun(run storedRun) error {
	type groundsWithRuleSet struct {
		Grounds
		RuleSet []byte `json:"rule_set"`
	}
	k := idKey(run.ID)
	project, projectErr := tx.Project(run.Project)
	record, hasRecord, recordErr := table[triage.Record]{bucket: "records"}.find(tx, k)
	trial, hasTrial, trialErr := table[triage.Trial]{bucket: "trials"}.find(tx, k)
	of, err := table[groundsWithRuleSet]{bucket: "grounds"}.get(tx, k, "its verdict")
	if of.RuleSet != nil {
		of.Rules, err = table[[]suppressions.Rule]{bucket: "rule-sets"}.get(tx, of.RuleSet, "its rule set")
	}
	reported, reportedErr := tx.format1Occurrences(run.ID)
	if err := errors.Join(projectErr, recordErr, trialErr, err, reportedErr); err != nil {
		return err
	}
	err = errors.Join(tx.putRun(project, run), tx.SaveGrounds(run.ID, of.Grounds), tx.SaveOccurrences(run.ID, reported))
	if hasRecord {
		err = errors.Join(err, tx.SaveRecord(run.ID, record))
	}
	if hasTrial {
		err = errors.Join(err, trials.save(tx, run.ID, trial))
	}
	return err
}

// format1Occurrences reads values of nine varints, a fingerprint and a test.
func (tx *Tx) format1Occurrences(run triage.ID) (all []triage.Occurrence, err error) {
	for {
		data := bucket("occurrences").in(tx).Get(idKey(run).id(triage.ID(len(all))))
		if data == nil {
			return all, err
		}
		var o triage.Occurrence
		var flags uint64
		p := &packer{reading: true, data: data}
		packNumber(p, &o.Cluster)
		packNumber(p, &flags)
		packNumber(p, &o.Count, &o.Log, &o.Lines.Start, &o.Lines.End)
		packNumber(p, &o.Variant, &o.Leader)
		o.Fingerprint = string(p.take(p.unsigned(0)))
		o.Test, o.First, o.Excused = string(p.data), flags&1 != 0, flags&8 != 0
		o.Baseline = [4]triage.Novelty{1: triage.NewInChange, 2: triage.PreExisting}[flags>>1&3]
		all, err = append(all, o), errors.Join(err, p.err)
	}
}

// rebuildInbox fills the empty indexes of filters and search.
func (tx *Tx) rebuildInbox(project triage.Project) error {
	for _, id := range tx.ClusterIDs(project) {
		cluster, err := tx.Cluster(id)
		if err == nil {
			err = errors.Join(tx.keepTerms(project, triage.Cluster{}, cluster), tx.keepSearchText(project, triage.Cluster{}, cluster))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
