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

// reshow is show for a cluster that has a new sample, and gives the variant that is now shown.
func (t *Tracker) reshow(cluster *triage.Cluster, reported []triage.Occurrence) (triage.Variant, error) {
	if sample, renewed := t.renewedSample(*cluster, reported); renewed {
		if err := t.showSample(cluster, sample); err != nil {
			return triage.Variant{}, err
		}
		return t.tx.Variant(sample.Variant)
	}
	variants, err := t.Variants(*cluster)
	if err != nil {
		return triage.Variant{}, err
	}
	return t.show(cluster, variants)
}

// renewedSample gives the cluster's next sample if a run reported only the variant that is shown, which then stays so.
// That is the usual run, and it saves reading the other variants, of which a cluster gains one each time its lines move.
func (t *Tracker) renewedSample(cluster triage.Cluster, reported []triage.Occurrence) (triage.Sample, bool) {
	kept, err := t.tx.Sample(cluster)
	if err != nil || slices.ContainsFunc(reported, func(o triage.Occurrence) bool { return o.Variant != kept.Variant }) {
		return triage.Sample{}, false
	}
	sample, fresh := t.fresh[kept.Variant]
	sample.Others = kept.Others
	return sample, fresh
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
	return shown, t.showSample(cluster, sample)
}

func (t *Tracker) showSample(cluster *triage.Cluster, sample triage.Sample) error {
	cluster.Describe(sample)
	return t.tx.SaveSample(cluster.ID, sample)
}
