package store

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	variants              = newQuickTable("variants", variantLayout)   // variant
	variantSamples        = newTable[triage.Sample]("variant-samples") // variant
	variantsByShape       = newBucket("variants-by-shape")             // project, key of the shape -> variant
	variantsByFingerprint = newBucket("variants-by-fingerprint")       // project, fingerprint, variant
	splits                = newBucket("splits")                        // project, fingerprint, cluster
	traits                = newBucket("traits")                        // project, trait, original cluster of a fingerprint
	excuses               = newQuickTable("excuses", excuseLayout)     // project, fingerprint
	trials                = newPacked("trials", trialLayout)
)

// FetchSource is the kind of delivery that reads the source lines of a variant, which is its subject.
const FetchSource = "github-source"

// Variant returns one variant.
func (tx *Tx) Variant(id triage.ID) (triage.Variant, error) {
	return variants.get(tx, idKey(id), "variant "+id.String())
}

// VariantOf returns the variant of a shape, and 0 if there is none.
func (tx *Tx) VariantOf(project triage.Project, shape triage.Shape) triage.ID {
	if id := variantsByShape.in(tx).Get(idKey(project.ID).text(shape.Key())); id != nil {
		return lastID(id)
	}
	return 0
}

// Variants returns the variants of a fingerprint, oldest first.
func (tx *Tx) Variants(project triage.Project, fingerprint string) ([]triage.Variant, error) {
	var all []triage.Variant
	for _, id := range variantsByFingerprint.ids(tx, idKey(project.ID).text(fingerprint)) {
		variant, err := tx.Variant(id)
		if err != nil {
			return nil, err
		}
		all = append(all, variant)
	}
	return all, nil
}

// VariantsByCluster returns those variants of some fingerprints that have reports, by the cluster that each is in.
func (tx *Tx) VariantsByCluster(project triage.Project, fingerprints []string) (map[triage.ID][]triage.Variant, error) {
	held := map[triage.ID][]triage.Variant{}
	for _, fingerprint := range fingerprints {
		variants, err := tx.Variants(project, fingerprint)
		if err != nil {
			return nil, err
		}
		for _, variant := range variants {
			if variant.Reports > 0 {
				id := tx.ClusterOfVariant(project, variant)
				held[id] = append(held[id], variant)
			}
		}
	}
	return held, nil
}

// SaveVariant stores a variant. A new one, whose ID is 0, is given one.
func (tx *Tx) SaveVariant(project triage.Project, variant *triage.Variant) (err error) {
	prefix := idKey(project.ID).text(variant.Fingerprint)
	if variant.ID == 0 {
		if variant.ID, err = variants.nextID(tx); err != nil {
			return err
		}
		err = errors.Join(
			variantsByShape.in(tx).Put(idKey(project.ID).text(variant.Key()), idKey(variant.ID)),
			variantsByFingerprint.mark(tx, prefix.id(variant.ID)))
	}
	for _, pin := range variant.Pins {
		if k := prefix.id(pin.Cluster); splits.in(tx).Get(k) == nil {
			err = errors.Join(err, splits.mark(tx, k))
		}
	}
	return errors.Join(err, variants.put(tx, idKey(variant.ID), *variant))
}

// ClusterOfVariant returns the cluster that a variant is in.
func (tx *Tx) ClusterOfVariant(project triage.Project, variant triage.Variant) triage.ID {
	return tx.MergeRoot(tx.HomeOfVariant(project, variant))
}

// HomeOfVariant returns the cluster that a variant would be in if there were no merges.
func (tx *Tx) HomeOfVariant(project triage.Project, variant triage.Variant) triage.ID {
	if last := len(variant.Pins) - 1; last >= 0 {
		return variant.Pins[last].Cluster
	}
	return tx.OriginalCluster(project, variant.Fingerprint)
}

// WasSplit reports whether any variant of a fingerprint was ever split off.
func (tx *Tx) WasSplit(project triage.Project, fingerprint string) bool {
	return len(splits.ids(tx, idKey(project.ID).text(fingerprint))) > 0
}

// ClustersOf returns every cluster that may hold a part of a fingerprint.
func (tx *Tx) ClustersOf(project triage.Project, fingerprint string) []triage.ID {
	var ids []triage.ID
	for _, id := range append(splits.ids(tx, idKey(project.ID).text(fingerprint)), tx.OriginalCluster(project, fingerprint)) {
		if id = tx.MergeRoot(id); id != 0 && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// VariantSample returns the conflict that shows a variant.
func (tx *Tx) VariantSample(project triage.Project, variant triage.ID) (triage.Sample, error) {
	sample, err := variantSamples.get(tx, idKey(variant), "variant "+variant.String())
	sample.Checkout.Name = project.Repository()
	return sample, err
}

// SaveVariantSample replaces the conflict that shows a variant, and files the variant under its traits.
func (tx *Tx) SaveVariantSample(project triage.Project, fingerprint string, sample triage.Sample) error {
	err := variantSamples.put(tx, idKey(sample.Variant), sample)
	for _, trait := range triage.Traits(sample) {
		k := idKey(project.ID).text(trait.Key).id(tx.OriginalCluster(project, fingerprint))
		err = errors.Join(err, traits.in(tx).Put(k, []byte(fingerprint)))
	}
	return err
}

// FingerprintsWithTrait returns up to limit of the newest fingerprints that have a trait.
func (tx *Tx) FingerprintsWithTrait(project triage.Project, trait triage.Trait, limit int) []string {
	var found []string
	for _, fingerprint := range traits.backwards(tx, idKey(project.ID).text(trait.Key), nil) {
		if found = append(found, string(fingerprint)); len(found) == limit {
			break
		}
	}
	return found
}

// Excuse says whether a rule excused a fingerprint in the latest run that reported it.
type Excuse struct {
	Run     triage.ID `json:"run"`
	Excused bool      `json:"excused,omitempty"`
	Fork    bool      `json:"fork,omitempty"`
	// OnDefaultBranch is true of the run.
	OnDefaultBranch bool `json:"on_default_branch,omitempty"`
}

// Excuse returns the zero Excuse for a fingerprint that was never reported.
func (tx *Tx) Excuse(project triage.Project, fingerprint string) (Excuse, error) {
	excuse, _, err := excuses.find(tx, idKey(project.ID).text(fingerprint))
	return excuse, err
}

// SaveExcuse replaces a fingerprint's excuse.
func (tx *Tx) SaveExcuse(project triage.Project, fingerprint string, excuse Excuse) error {
	return excuses.put(tx, idKey(project.ID).text(fingerprint), excuse)
}

func trialCounter(project triage.Project, workload string) key {
	return idKey(project.ID).text("trials").text(workload)
}

// CompleteRuns counts the complete runs of a triage.WorkloadKey.
func (tx *Tx) CompleteRuns(project triage.Project, workload string) int {
	return tx.count(trialCounter(project, workload))
}

// AddTrial counts a run in its workload. Only a run that reported something needs its place kept.
func (tx *Tx) AddTrial(project triage.Project, run triage.Run, workload string) (trial triage.Trial, err error) {
	if workload == "" {
		return trial, nil
	}
	trial = triage.Trial{Workload: workload, Before: tx.CompleteRuns(project, workload), Complete: run.Complete()}
	if trial.Complete {
		err = tx.addCount(trialCounter(project, workload), 1)
	}
	if run.RaceCount > 0 {
		err = errors.Join(err, trials.save(tx, run.ID, trial))
	}
	return trial, err
}

// Trial returns the place of a run that reported something, which is the zero Trial for a bare log.
func (tx *Tx) Trial(run triage.ID) (triage.Trial, error) {
	trial, _, err := trials.load(tx, run)
	return trial, err
}
