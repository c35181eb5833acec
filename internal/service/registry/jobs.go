package registry

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// recentRuns is how far back the names of jobs are looked for.
const recentRuns = 1000

func (r *Registry) recentJobs() (jobs []string, err error) {
	if r.jobs == nil {
		r.jobs, err = r.tx.RecentJobs(r.project, recentRuns)
	}
	return r.jobs, err
}

func (r *Registry) exportJobs() ([]string, error) {
	recent, err := r.recentJobs()
	rules, failure := r.Rules()
	jobs := slices.Clone(recent)
	for _, rule := range rules {
		if rule.Job != "" {
			jobs = append(jobs, rule.Job)
		}
	}
	slices.Sort(jobs)
	return slices.Compact(jobs), errors.Join(err, failure)
}

// hitInItsJob is true of a rule that a run has hit since its job was set, however long ago.
func hitInItsJob(item suppressions.Item) bool {
	return item.Usage.Hits > 0 && !slices.ContainsFunc(item.History, func(event suppressions.Event) bool {
		return (event.Action == suppressions.Move || event.Action == suppressions.Narrow) && !event.At.Before(item.Usage.LastHitAt)
	})
}

// unknownJob says, as a clause, that a rule is limited to a job of which no run is known, or gives "".
func (r *Registry) unknownJob(job string) (string, error) {
	if job == "" || r.tx.WorkloadRuns(r.project, withinLimits("", job)) > 0 {
		return "", nil
	}
	jobs, err := r.recentJobs()
	if err != nil || slices.Contains(jobs, job) {
		return "", err
	}
	return "it is limited to the job " + job + ", and no recent run has that name", nil
}

// DoubtJob says, as a clause, why the job that a new rule is limited to looks mistaken, or gives "".
// It is no refusal, because the job may be about to run for the first time.
func (r *Registry) DoubtJob(rule suppressions.Rule) (string, error) {
	if rule.Job == "" {
		return "", nil
	}
	var reporting []string
	for _, fingerprint := range rule.Fingerprints {
		cluster, err := r.tx.Cluster(r.tx.ClusterOf(r.project, fingerprint))
		if err != nil {
			return "", err
		}
		read := 0
		_, err = reportedIn(r.tx, cluster, func(run triage.Run) bool {
			reporting, read = addNew(reporting, run.Job), read+1
			return run.Job == rule.Job || read == recentRuns
		})
		if slices.Contains(reporting, rule.Job) || err != nil {
			return "", err
		}
	}
	if reporting == nil {
		return r.unknownJob(rule.Job)
	}
	doubt := "no recent run of the job " + rule.Job + " has reported what the rule is for"
	if reporting = slices.DeleteFunc(reporting, func(job string) bool { return job == "" }); len(reporting) > 0 {
		doubt += ", which was seen in " + strings.Join(reporting, ", ")
	}
	return doubt, nil
}
