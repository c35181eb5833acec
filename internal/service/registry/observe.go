package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Observation is what a run shows the registry.
type Observation struct {
	Run triage.Run
	// Record is nil for a bare log.
	Record   *triage.Record
	Findings []suppressions.Finding
	// Rules are the registry's, as the run was judged by them.
	Rules []suppressions.Rule
	// NativeHits are the counts that print_suppressions=1 printed.
	NativeHits []parsers.SuppressionHit
}

// Observe counts a new run: its hits, its silence, its drift and its dependencies. The first run of the
// default branch that a rule without clusters matches gives that rule its clusters.
func (r *Registry) Observe(seen Observation) error {
	onDefault := seen.Run.OnDefaultBranch(r.project)
	if onDefault && seen.Record != nil {
		if err := errors.Join(r.tx.SaveDependencies(r.project, seen.Record.Dependencies), r.countRun(seen)); err != nil {
			return err
		}
	}
	for _, rule := range seen.Rules {
		matched, native := seen.hitsOf(rule)
		if len(matched)+native == 0 {
			continue
		}
		// Another run may have approved it since this one was judged.
		entry, err := r.entry(rule.ID)
		if err != nil {
			return err
		}
		if onDefault && len(entry.Fingerprints) == 0 && len(matched) > 0 {
			err = r.approve(&entry, matched, seen.Run)
		}
		if err := errors.Join(err, r.countHit(entry.Rule, seen, matched, native)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Registry) entry(id string) (suppressions.Entry, error) {
	parsed, _ := triage.ParseID(id)
	stored, err := r.tx.Rule(parsed)
	return stored.Entry, err
}

func (seen Observation) hitsOf(rule suppressions.Rule) (matched []suppressions.Finding, native int) {
	for _, finding := range seen.Findings {
		if rule.Matches(finding) {
			matched = append(matched, finding)
		}
	}
	for _, hit := range seen.NativeHits {
		if hit.Rule == rule.Pattern {
			native += hit.Count
		}
	}
	return matched, native
}

func (r *Registry) approve(entry *suppressions.Entry, matched []suppressions.Finding, run triage.Run) error {
	conflicts, raced := map[string][]parsers.Conflict{}, suppressions.Raced{}
	for _, finding := range matched {
		entry.Fingerprints = addNew(entry.Fingerprints, finding.Fingerprint)
		conflicts[finding.Fingerprint] = append(conflicts[finding.Fingerprint], finding.Conflict)
	}
	for fingerprint, each := range conflicts {
		raced[fingerprint] = suppressions.VariablesOf(each...)
	}
	if len(entry.Variables) == 0 {
		entry.Variables = raced.Variables()
	}
	entry.Record(suppressions.Event{
		Action: suppressions.Approve, By: "racedesk", At: r.Terms.Now, Detail: "for the clusters that it first matched",
		Why: fmt.Sprintf("Run %s, of the default branch, reported %s.", run.ID, strings.Join(entry.Fingerprints, ", ")),
	})
	usage, err := r.tx.RuleUsage(r.project, entry.ID)
	dropApproved(&usage.Usage, entry.Rule)
	return errors.Join(err, r.tx.SaveRuleUsage(r.project, entry.ID, usage), r.save(entry, nil))
}

func (r *Registry) countHit(rule suppressions.Rule, seen Observation, matched []suppressions.Finding, native int) error {
	usage, err := r.tx.RuleUsage(r.project, rule.ID)
	if err != nil {
		return err
	}
	usage.AddHit(r.Terms.Now)
	usage.NativeHits += native
	for _, finding := range matched {
		if !rule.ApprovedFor(finding) {
			noteDrift(&usage.Usage, rule, finding)
		} else if usage.Narrowest == "" && rule.Target == suppressions.ByPattern {
			usage.Narrowest = rule.Narrower(r.Terms.Roots, finding.Conflict)
		}
	}
	r.mark(&usage, rule, workloadOf(seen.Run, seen.Record))
	return r.tx.SaveRuleUsage(r.project, rule.ID, usage)
}

// mostDriftVariables bounds a rule's usage, since a helper may race on every global.
const mostDriftVariables = 200

func noteDrift(usage *suppressions.Usage, rule suppressions.Rule, finding suppressions.Finding) {
	usage.Drift = addNew(usage.Drift, finding.Fingerprint)
	name := suppressions.EntryFor(finding.Conflict)
	if name == "" && slices.Contains(rule.Fingerprints, finding.Fingerprint) {
		name = suppressions.UnknownVariable
	}
	if name != "" && len(rule.Fingerprints) > 0 && len(usage.DriftVariables) < mostDriftVariables {
		usage.DriftVariables = addNew(usage.DriftVariables, suppressions.VariableIn(name, finding.Fingerprint))
	}
}

// dropApproved takes out of the drift what a rule is approved for. One of its clusters stays while another variable races there.
func dropApproved(usage *suppressions.Usage, rule suppressions.Rule) {
	usage.DriftVariables = slices.DeleteFunc(usage.DriftVariables, func(variable string) bool {
		name, fingerprint := suppressions.CutVariable(variable)
		return !slices.Contains(usage.Drift, fingerprint) || slices.Contains(rule.Fingerprints, fingerprint) && len(rule.Lacks([]string{name}, fingerprint)) == 0
	})
	usage.Drift = slices.DeleteFunc(usage.Drift, func(fingerprint string) bool {
		return slices.Contains(rule.Fingerprints, fingerprint) && len(suppressions.VariablesIn(usage.DriftVariables, fingerprint)) == 0
	})
}

// startUsage begins a rule's count of quiet runs, in the workloads that last reported its clusters.
func (r *Registry) startUsage(rule suppressions.Rule, matched []string) error {
	var usage store.RuleUsage
	r.mark(&usage, rule, "")
	for _, fingerprint := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(rule.Fingerprints, matched)))) {
		id := r.tx.ClusterOf(r.project, fingerprint)
		if id == 0 {
			continue
		}
		cluster, err := r.tx.Cluster(id)
		if err != nil {
			return err
		}
		run, runErr := r.tx.Run(cluster.LastSeen.Run)
		record, recordErr := r.tx.Record(run.ID)
		sample, sampleErr := r.tx.Sample(cluster)
		if err := errors.Join(runErr, recordErr, sampleErr); err != nil {
			return err
		}
		if rule.Job == "" || rule.Job == run.Job {
			r.mark(&usage, rule, workloadOf(run, record))
		}
		if !slices.Contains(rule.Fingerprints, fingerprint) {
			usage.Drift = append(usage.Drift, fingerprint)
		} else if usage.Narrowest == "" && rule.Target == suppressions.ByPattern {
			usage.Narrowest = rule.Narrower(r.Terms.Roots, sample.Conflict)
		}
	}
	return r.tx.SaveRuleUsage(r.project, rule.ID, usage)
}

// mark restarts a rule's count of quiet runs. Those are the runs of the workloads that have hit it
// or, until one is known, all runs within its limits.
func (r *Registry) mark(usage *store.RuleUsage, rule suppressions.Rule, workload string) {
	marks := map[string]int{}
	for known := range usage.Marks {
		if strings.HasPrefix(known, workloadPrefix) {
			marks[known] = 0
		}
	}
	if workload != "" {
		marks[workload] = 0
	}
	if len(marks) == 0 {
		marks[withinLimits(rule.Detector, rule.Job)] = 0
	}
	for workload := range marks {
		marks[workload] = r.tx.WorkloadRuns(r.project, workload)
	}
	usage.Marks = marks
}

// countRun counts a run whose silence means something: it is complete, and the detector hid nothing uncounted.
func (r *Registry) countRun(seen Observation) error {
	if !seen.Run.Complete() || !seen.Record.IsSample() || hidesUncounted(seen.Record) {
		return nil
	}
	workloads := []string{workloadOf(seen.Run, seen.Record)}
	for _, detector := range []string{"", seen.Run.Detector} {
		for _, job := range []string{"", seen.Run.Job} {
			workloads = addNew(workloads, withinLimits(detector, job))
		}
	}
	var err error
	for _, workload := range workloads {
		err = errors.Join(err, r.tx.CountWorkloadRun(r.project, workload))
	}
	return err
}

func hidesUncounted(record *triage.Record) bool {
	if record.Format > 0 {
		return false // racedesk run turns the counts on.
	}
	for _, options := range record.DetectorOptions {
		counted := strings.Contains(options, "print_suppressions=1") || strings.Contains(options, "print_suppressions=true")
		if !counted && strings.Contains(strings.ReplaceAll(options, "print_suppressions=", ""), "suppressions=") {
			return true
		}
	}
	return false
}

const workloadPrefix = "w"

// workloadOf is the same for runs that do the same work. A bare log does not say what it did.
func workloadOf(run triage.Run, record *triage.Record) string {
	if record == nil {
		return ""
	}
	return workloadPrefix + digest(run.Detector, run.Job, record.TestTarget, record.WorkloadProfile)
}

func withinLimits(detector, job string) string { return "l" + digest(detector, job) }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

func addNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
