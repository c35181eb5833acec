package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// The counts that clusters and variants keep of their occurrences.
const (
	clusterRunCounts    bucket = "runs of cluster"
	clusterFiledCounts  bucket = "runs with a first conflict of cluster"
	variantReportCounts bucket = "reports of variant/cluster/fingerprint"
)

func (c *checker) checkClusters() {
	eachValue(c, clusters, c.checkCluster)
	c.compare(mergedInto, clustersByProject, followers, awaitedFixes, uncertainFixes)
	c.checkInbox()
	eachValue(c, samples, func(k key, sample triage.Sample) error {
		return errors.Join(c.has(clusters.bucket, lastID(k)), c.checkSample(sample))
	})
	eachValue(c, events, func(k key, event triage.Event) error {
		c.recount(counters, eventCounter(firstID(k)), 1)
		if event.Part == firstID(k) && event.ID == lastID(k)+1 {
			// See migrateHistory.
			event.ID--
		}
		return errors.Join(c.issued(events.bucket, event.ID, k),
			c.has(clusters.bucket, firstID(k), event.Cluster, event.Part, event.Whole), c.hasRuns(event.Run), c.has(proofs.bucket, event.Proof))
	})
	c.eachOfProject(fingerprints, func(_ triage.Project, _ key, original []byte) error { return c.has(clusters.bucket, lastID(original)) })
	eachValue(c, reevaluations, func(k key, work Reevaluation) error { return c.has(clusters.bucket, lastID(k), work.Cluster) })
	c.each(unreadableRuns, func(k key, _ []byte) error { return c.hasRuns(lastID(k)) })
	c.each(expiries, func(k key, _ []byte) error { return c.has(clusters.bucket, lastID(k)) })
}

func (c *checker) checkCluster(k key, cluster triage.Cluster) error {
	project, err := c.project(cluster.Project)
	if err != nil {
		return err
	}
	c.implyAll(clusterEntries(project, cluster))
	err = errors.Join(c.issued(clusters.bucket, cluster.ID, k), c.implyInbox(project, cluster),
		c.has(clusters.bucket, slices.Concat(cluster.Merged, cluster.Workings.Rejoined, []triage.ID{cluster.MergedInto, cluster.SplitFrom, cluster.Follows})...))
	if !inLists(cluster) {
		_, failure := c.whole(cluster.ID)
		return errors.Join(err, failure)
	}
	c.recount(counters, clusterCounter(project), 1)
	if !c.recounting[cluster.ID] {
		c.counted(clusterRunCounts, k, cluster.Occurrences)
		c.counted(clusterFiledCounts, k, cluster.FiledRuns)
	}
	for _, fingerprint := range cluster.Fingerprints {
		if c.tx.OriginalCluster(project, fingerprint) == 0 {
			err = errors.Join(err, fmt.Errorf("%s lacks %s", fingerprints, fingerprint))
		}
	}
	if fix := cluster.Fix; fix != nil {
		err = errors.Join(err, c.has(proofs.bucket, fix.Proof))
		if fix.Regression != nil {
			err = errors.Join(err, c.hasRuns(fix.Regression.Run))
		}
	}
	return errors.Join(err, c.has(samples.bucket, cluster.ID),
		c.hasRuns(cluster.FirstSeen.Run, cluster.LastSeen.Run), c.has(variants.bucket, cluster.Workings.Counts.Leader))
}

// whole is Tx.MergeRoot for merges that may go round in a circle.
func (c *checker) whole(id triage.ID) (triage.ID, error) {
	for range clusters.in(c.tx).Sequence() + 1 {
		next := mergedInto.in(c.tx).Get(idKey(id))
		if next == nil {
			return id, nil
		}
		id = lastID(next)
	}
	return 0, errors.New("its merges go round in a circle")
}

func (c *checker) checkSample(sample triage.Sample) error {
	return errors.Join(c.hasRuns(sample.Run), c.has(variants.bucket, sample.Variant))
}

func variantCountKey(variant, cluster triage.ID, fingerprint string) key {
	return idKey(variant).id(cluster).text(fingerprint)
}

func (c *checker) checkVariants() {
	// A variant does not name its project, so it is reached through the index that does.
	c.eachOfProject(variantsByFingerprint, func(project triage.Project, k key, _ []byte) error {
		c.find(variantsByFingerprint, k[8:], nil)
		variant, found, err := variants.find(c.tx, idKey(lastID(k)))
		if !found {
			return err
		}
		return c.checkVariant(project, variant)
	})
	eachValue(c, variants, func(k key, variant triage.Variant) error {
		c.imply(variantsByFingerprint, key(nil).text(variant.Fingerprint).id(variant.ID), nil)
		return errors.Join(c.issued(variants.bucket, variant.ID, k), c.has(variantSamples.bucket, variant.ID), c.hasRuns(variant.LastSeen.Run))
	})
	c.compare(variantsByShape)
	eachValue(c, variantSamples, func(k key, sample triage.Sample) error {
		return errors.Join(c.has(variants.bucket, lastID(k)), c.checkSample(sample))
	})
	// These two only suggest where to look, and keep what an undone split or a replaced sample once put there.
	c.eachOfProject(splits, func(_ triage.Project, k key, _ []byte) error { return c.has(clusters.bucket, lastID(k)) })
	c.eachOfProject(traits, func(project triage.Project, k key, fingerprint []byte) error {
		if c.tx.OriginalCluster(project, string(fingerprint)) == 0 {
			return fmt.Errorf("%s lacks %.80q", fingerprints, fingerprint)
		}
		return c.has(clusters.bucket, lastID(k))
	})
	eachValueOfProject(c, excuses, func(_ triage.Project, _ key, excuse Excuse) error { return c.hasRuns(excuse.Run) })
}

func (c *checker) checkVariant(project triage.Project, variant triage.Variant) (err error) {
	c.imply(variantsByShape, idKey(project.ID).text(variant.Key()), idKey(variant.ID))
	original := c.tx.OriginalCluster(project, variant.Fingerprint)
	for _, pin := range variant.Pins {
		if original = pin.Cluster; splits.in(c.tx).Get(idKey(project.ID).text(variant.Fingerprint).id(original)) == nil {
			c.problem(splits, "the split of variant %s into cluster %s is missing", variant.ID, original)
		}
	}
	holder, err := c.whole(original)
	c.counted(variantReportCounts, variantCountKey(variant.ID, c.countedUnder(holder), variant.Fingerprint), variant.Reports)
	// The variant's own checks report a sample that cannot be read.
	if sample, failure := c.tx.VariantSample(project, variant.ID); failure == nil {
		for _, trait := range triage.Traits(sample) {
			if len(c.tx.FingerprintsWithTrait(project, trait, 1)) == 0 {
				c.problem(traits, "%.80q of variant %s is missing", trait.Key, variant.ID)
			}
		}
	}
	return err
}

func (c *checker) checkDiagnoses() {
	eachValue(c, briefs, func(k key, brief diagnosis.Brief) error {
		c.imply(briefsByCluster, idKey(brief.Cluster).id(brief.ID), nil)
		c.imply(briefsByText, sameBrief(brief), k)
		return errors.Join(c.issued(briefs.bucket, brief.ID, k), c.has(clusters.bucket, brief.Cluster))
	})
	eachValue(c, diagnoses, func(k key, d diagnosis.Diagnosis) (err error) {
		c.imply(diagnosesByCluster, idKey(d.Cluster).id(d.ID), nil)
		c.imply(diagnosesByText, sameDiagnosis(d), k)
		if d.Reproduction != nil {
			err = c.hasRuns(d.Reproduction.Run)
		}
		return errors.Join(err, c.issued(diagnoses.bucket, d.ID, k), c.has(clusters.bucket, d.Cluster), c.has(briefs.bucket, d.Brief))
	})
	c.compare(briefsByCluster, briefsByText, diagnosesByCluster, diagnosesByText)
}

func (c *checker) checkProofs() {
	eachValue(c, proofs, func(k key, proof triage.StoredProof) error {
		project, err := c.project(proof.Project)
		if err != nil {
			return err
		}
		c.recount(counters, proofCounter(project), 1)
		c.imply(proofUploads, idKey(project.ID).id(proof.ID), nil)
		for _, subject := range proofSubjects(proof) {
			c.imply(proofIndex, proofPrefix(project, subject).id(proof.ID), nil)
		}
		return errors.Join(c.issued(proofs.bucket, proof.ID, k), c.has(proofEvidence.bucket, proof.ID), c.useLogs(-int64(proof.ID), proof.Logs))
	})
	eachValue(c, proofEvidence, func(k key, _ triage.Proof) error { return c.has(proofs.bucket, lastID(k)) })
	c.compare(proofIndex)
	c.compareDigests(proofUploads)
}

// compareDigests is compare for an index of uploads. No record holds its digest, so only the project and the ID are implied.
func (c *checker) compareDigests(index bucket) {
	c.each(index, func(k key, id []byte) error {
		c.find(index, idKey(firstID(k)).id(lastID(id)), nil)
		return nil
	})
}
