package githubsync

import "github.com/racedesk/racedesk/triage"

// fetchSource reads the lines of a report whose run did not bring them.
func (t *task) fetchSource() error {
	variant, err := triage.ParseID(t.delivery.Subject)
	if err != nil {
		return err
	}
	return t.Clusters.FillSource(t.project, variant, func(commit, file string) ([]byte, error) { return t.repo.File(t.ctx, commit, file) })
}
