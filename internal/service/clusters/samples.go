package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/triage"
)

func (t *Tracker) recency(run triage.Run) (_ triage.Recency, err error) {
	if _, known := t.recent[run.ID]; !known {
		t.recent[run.ID], err = baselines.RecencyOf(t.tx, t.project, run)
	}
	return t.recent[run.ID], err
}

// resample is for a cluster of which a variant has a new sample. reported is what brought it, if a run did.
func (t *Tracker) resample(cluster *triage.Cluster, reported []triage.Occurrence) error {
	_, had := cluster.Ownership()
	shown, err := t.reshow(cluster, reported)
	cluster.FollowFiles(t.tx.HomeOfVariant(t.project, shown))
	if _, has := cluster.Ownership(); !slices.Equal(had, has) {
		err = errors.Join(err, t.own(cluster))
	}
	return err
}

// reshow reads no other variant if a run reported only the one that is shown, which a newer sample cannot
// displace. That is the usual run, and a cluster gains a variant each time its lines move.
func (t *Tracker) reshow(cluster *triage.Cluster, reported []triage.Occurrence) (triage.Variant, error) {
	kept, err := t.tx.Sample(*cluster)
	sample, fresh := t.fresh[kept.Variant]
	if err == nil && fresh && !slices.ContainsFunc(reported, func(o triage.Occurrence) bool { return o.Variant != kept.Variant }) {
		sample.Others = kept.Others
		cluster.Describe(sample)
		shown, err := t.tx.Variant(kept.Variant)
		return shown, errors.Join(err, t.tx.SaveSample(cluster.ID, sample))
	}
	variants, err := t.Variants(*cluster)
	shown, showErr := t.show(cluster, variants)
	return shown, errors.Join(err, showErr)
}

// show takes a cluster's title, places and report from one of its variants. Its owners may then be out of date.
func (t *Tracker) show(cluster *triage.Cluster, variants []triage.Variant) (shown triage.Variant, err error) {
	if len(variants) == 0 {
		return shown, nil
	}
	shown = cluster.ShownBy(variants, func(v triage.Variant) bool { return t.tx.HomeOfVariant(t.project, v) == cluster.ID })
	sample, fresh := t.fresh[shown.ID]
	if !fresh {
		if sample, err = t.tx.VariantSample(t.project, shown.ID); err != nil {
			return shown, err
		}
	}
	sample.Others = triage.OtherSides(variants, shown.ID)
	cluster.Describe(sample)
	return shown, t.tx.SaveSample(cluster.ID, sample)
}
