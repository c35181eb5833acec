package store

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

var (
	rules         = newQuickTable("suppressions", ruleLayout)       // rule
	rulesInUse    = newBucket("suppressions-in-use")                // project, rule
	rulesEver     = newBucket("suppressions-by-project")            // project, rule; removed ones too
	ruleUsage     = newQuickTable("suppression-usage", usageLayout) // project, rule
	meetings      = newTable[suppressions.Meeting]("meetings")      // project, number
	meetingNotes  = newTable[suppressions.Notes]("meeting-notes")   // project; of the open meeting
	dependencies  = newBucket("dependencies")                       // project, module -> version
	closedIssues  = newBucket("closed-issues")                      // project, "owner/repo#12"
	verifiedFixes = newBucket("verified-fixes")                     // project, fingerprint
)

// StoredRule is a suppression and the project that it belongs to.
type StoredRule struct {
	suppressions.Entry
	Project string `json:"project"`
}

// RuleUsage is kept apart from its rule, because runs write it and make no new revision.
type RuleUsage struct {
	suppressions.Usage
	// Marks maps each workload in which the rule can be hit to that workload's count of runs at the
	// last hit. QuietRuns follows from it, so a run that hits nothing writes to no rule.
	Marks map[string]int `json:"marks,omitempty"`
	// Narrowest is the pattern that would have done for the first conflict that the rule matched.
	Narrowest string `json:"narrowest,omitempty"`
}

func ruleCounter(project triage.Project, index bucket) key {
	return idKey(project.ID).text(string(index))
}

func ruleIndex(withRemoved bool) bucket {
	if withRemoved {
		return rulesEver
	}
	return rulesInUse
}

// Rule returns one suppression.
func (tx *Tx) Rule(id triage.ID) (StoredRule, error) {
	return rules.get(tx, idKey(id), "suppression "+id.String())
}

// SaveRule stores a suppression. A new one, which has no ID, is given one.
func (tx *Tx) SaveRule(project triage.Project, entry *suppressions.Entry) error {
	if entry.ID == "" {
		id, err := rules.nextID(tx)
		if err != nil {
			return err
		}
		entry.ID = id.String()
	}
	id, err := triage.ParseID(entry.ID)
	if err != nil {
		return err
	}
	return errors.Join(
		rules.put(tx, idKey(id), StoredRule{*entry, project.Name}),
		tx.addCount(rulesVersion, 1),
		tx.listRule(project, rulesEver, id, true),
		tx.listRule(project, rulesInUse, id, entry.RemovedAt.IsZero()))
}

func (tx *Tx) listRule(project triage.Project, index bucket, id triage.ID, listed bool) error {
	k := idKey(project.ID).id(id)
	switch was := index.in(tx).Get(k) != nil; {
	case listed && !was:
		return errors.Join(index.mark(tx, k), tx.addCount(ruleCounter(project, index), 1))
	case !listed && was:
		return errors.Join(index.in(tx).Delete(k), tx.addCount(ruleCounter(project, index), -1))
	}
	return nil
}

// Rules lists a project's suppressions, newest first.
func (tx *Tx) Rules(project triage.Project, withRemoved bool, page Page) (List[suppressions.Entry], error) {
	index := ruleIndex(withRemoved)
	return listing[suppressions.Entry]{
		index: index, prefix: idKey(project.ID), total: tx.count(ruleCounter(project, index)),
		load: func(k, _ []byte) (suppressions.Entry, error) {
			stored, err := tx.Rule(lastID(k))
			return stored.Entry, err
		},
	}.page(tx, page)
}

// RulesAmong pages through what was worked out for some of a project's suppressions, by their IDs, newest first.
func RulesAmong[T any](tx *Tx, project triage.Project, among map[string]T, page Page) (List[T], error) {
	return listing[T]{
		index: rulesEver, prefix: idKey(project.ID), total: len(among),
		load: func(k, _ []byte) (T, error) { return among[lastID(k).String()], nil },
		skip: func(k, _ []byte) bool {
			_, found := among[lastID(k).String()]
			return !found
		},
	}.page(tx, page)
}

// RecentJobs returns the names of the jobs of a project's latest runs, in order.
func (tx *Tx) RecentJobs(project triage.Project, runs int) ([]string, error) {
	list, err := listing[string]{
		index: runsByProject, prefix: resultPrefix(project, ""),
		load: func(k, _ []byte) (string, error) {
			run, err := tx.RunWithoutReasons(lastID(k))
			return run.Job, err
		},
	}.page(tx, Page{Limit: runs})
	slices.Sort(list.Items)
	return slices.DeleteFunc(slices.Compact(list.Items), func(job string) bool { return job == "" }), err
}

// AllRules returns a project's suppressions, oldest first.
func (tx *Tx) AllRules(project triage.Project, withRemoved bool) ([]suppressions.Entry, error) {
	list, err := tx.Rules(project, withRemoved, Page{Limit: tx.count(ruleCounter(project, rulesEver)) + 1})
	slices.Reverse(list.Items)
	return list.Items, err
}

func workloadCounter(project triage.Project, workload string) key {
	return idKey(project.ID).text("workload-runs").text(workload)
}

// WorkloadRuns counts the runs of a workload whose silence says something of a rule.
func (tx *Tx) WorkloadRuns(project triage.Project, workload string) int {
	return tx.count(workloadCounter(project, workload))
}

// CountWorkloadRun adds one to WorkloadRuns.
func (tx *Tx) CountWorkloadRun(project triage.Project, workload string) error {
	return tx.addCount(workloadCounter(project, workload), 1)
}

// RuleUsage returns what runs have shown of a suppression.
func (tx *Tx) RuleUsage(project triage.Project, rule string) (RuleUsage, error) {
	usage, _, err := ruleUsage.find(tx, idKey(project.ID).text(rule))
	usage.QuietRuns = 0
	for workload, mark := range usage.Marks {
		usage.QuietRuns += tx.WorkloadRuns(project, workload) - mark
	}
	return usage, err
}

// SaveRuleUsage replaces what runs have shown of a suppression.
func (tx *Tx) SaveRuleUsage(project triage.Project, rule string, usage RuleUsage) error {
	return ruleUsage.put(tx, idKey(project.ID).text(rule), usage)
}

// Meeting returns the closed meeting with that number.
func (tx *Tx) Meeting(project triage.Project, number triage.ID) (suppressions.Meeting, error) {
	return meetings.get(tx, idKey(project.ID).id(number), "meeting "+number.String())
}

// LastMeeting returns the meeting that closed last, and the zero Meeting if none has.
func (tx *Tx) LastMeeting(project triage.Project) (suppressions.Meeting, error) {
	for _, data := range meetings.backwards(tx, idKey(project.ID), nil) {
		return meetings.decode(data)
	}
	return suppressions.Meeting{}, nil
}

// SaveMeeting stores a closed meeting.
func (tx *Tx) SaveMeeting(project triage.Project, meeting suppressions.Meeting) error {
	return meetings.put(tx, idKey(project.ID).id(triage.ID(meeting.Number)), meeting)
}

// MeetingNotes returns the notes of the open meeting.
func (tx *Tx) MeetingNotes(project triage.Project) (suppressions.Notes, error) {
	notes, _, err := meetingNotes.find(tx, idKey(project.ID))
	return notes, err
}

// SaveMeetingNotes replaces the notes of the open meeting.
func (tx *Tx) SaveMeetingNotes(project triage.Project, notes suppressions.Notes) error {
	return meetingNotes.put(tx, idKey(project.ID), notes)
}

// DeleteMeetingNotes leaves the open meeting without notes.
func (tx *Tx) DeleteMeetingNotes(project triage.Project) error {
	return meetingNotes.in(tx).Delete(idKey(project.ID))
}

// SaveDependencies notes the versions that a run of the default branch was built with.
func (tx *Tx) SaveDependencies(project triage.Project, versions map[string]string) error {
	for module, version := range versions {
		k := idKey(project.ID).text(module)
		if len(k) > maxNameKey || string(dependencies.in(tx).Get(k)) == version {
			continue
		}
		if err := dependencies.in(tx).Put(k, []byte(version)); err != nil {
			return err
		}
	}
	return nil
}

// maxNameKey keeps a name from a record well below bbolt's limit on keys.
const maxNameKey = 1024

// SetIssueClosed notes whether an issue is closed, or a pull request merged. issue is a Condition's IssueKey.
func (tx *Tx) SetIssueClosed(project triage.Project, issue string, closed bool) error {
	return closedIssues.set(tx, idKey(project.ID).text(issue), closed)
}

// SetFixVerified notes whether the fix for a fingerprint stands verified.
func (tx *Tx) SetFixVerified(project triage.Project, fingerprint string, verified bool) error {
	return verifiedFixes.set(tx, idKey(project.ID).text(fingerprint), verified)
}

func (b bucket) set(tx *Tx, k key, present bool) error {
	if present {
		return b.mark(tx, k)
	}
	return b.in(tx).Delete(k)
}

// Facts returns what is known that bears on a rule's removal condition.
func (tx *Tx) Facts(project triage.Project, rule suppressions.Rule) suppressions.Facts {
	get := func(b bucket, name string) []byte { return b.in(tx).Get(idKey(project.ID).text(name)) }
	var facts suppressions.Facts
	switch condition := rule.Removal; condition.Kind {
	case suppressions.Dependency:
		if version := get(dependencies, condition.Module); version != nil {
			facts.Dependencies = map[string]string{condition.Module: string(version)}
		}
	case suppressions.IssueClosed:
		facts.Closed = map[string]bool{condition.IssueKey(): get(closedIssues, condition.IssueKey()) != nil}
	case suppressions.FixVerified:
		facts.Verified = map[string]bool{}
		for _, fingerprint := range rule.Fingerprints {
			facts.Verified[fingerprint] = get(verifiedFixes, fingerprint) != nil
		}
	}
	return facts
}
