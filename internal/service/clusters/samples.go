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

// resample is for a cluster of which a variant has a new sample.
func (t *Tracker) resample(cluster *triage.Cluster) error {
	_, had := cluster.Ownership()
	variants, err := t.Variants(*cluster)
	shown, showErr := t.show(cluster, variants)
	cluster.FollowFiles(t.tx.HomeOfVariant(t.project, shown))
	if _, has := cluster.Ownership(); !slices.Equal(had, has) {
		err = errors.Join(err, t.own(cluster))
	}
	return errors.Join(err, showErr)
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
