package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkProjects() {
	c.each(meta, func(key, []byte) error { return nil })
	eachValue(c, projects, func(k key, project triage.Project) error {
		c.projects[project.ID], c.named[project.Name] = project, project
		if !bytes.Equal(k, projectKey(project.Name)) {
			return fmt.Errorf("it holds the record of %.80q", project.Name)
		}
		return c.issued(projects.bucket, project.ID, idKey(project.ID))
	})
	if opened := projects.in(c.tx); opened != nil && int(opened.Sequence()) != len(c.projects) {
		c.problem(projects.bucket, "%d are stored, and %d were made", len(c.projects), opened.Sequence())
	}
	// These name the run that brought them only to tell which is newer, so it need not be stored.
	eachValueOfProject(c, policies, nil)
	eachValueOfProject(c, codeowners, nil)
	eachValueOfProject(c, webhooks, nil)
	eachValueOfProject(c, outbox, func(project triage.Project, k key, delivery Delivery) error {
		if delivery.Project != project.Name || !bytes.Equal(k, deliveryKey(project, delivery.Kind, delivery.Subject)) {
			return errors.New("it holds another delivery")
		}
		return nil
	})
	c.eachOfProject(notified, nil)
}

func (c *checker) checkSuppressions() {
	eachValue(c, rules, func(k key, rule StoredRule) error {
		project, err := c.project(rule.Project)
		id, idErr := triage.ParseID(rule.ID)
		if err := errors.Join(err, idErr); err != nil {
			return err
		}
		for _, index := range []bucket{rulesEver, rulesInUse} {
			if index == rulesEver || rule.RemovedAt.IsZero() {
				c.imply(index, idKey(project.ID).id(id), nil)
				c.recount(counters, ruleCounter(project, index), 1)
			}
		}
		return c.issued(rules.bucket, id, k)
	})
	c.compare(rulesEver, rulesInUse)
	eachValueOfProject(c, ruleUsage, func(project triage.Project, _ key, usage RuleUsage) error {
		for workload, mark := range usage.Marks {
			if counted := c.tx.WorkloadRuns(project, workload); counted < mark {
				c.problem(counters, "%s is %d, and should be at least %d", describe(workloadCounter(project, workload)), counted, mark)
			}
		}
		return nil
	})
	eachValueOfProject(c, meetings, nil)
	eachValueOfProject(c, meetingNotes, nil)
	for _, facts := range []bucket{dependencies, closedIssues, verifiedFixes} {
		c.eachOfProject(facts, nil)
	}
}

func (c *checker) checkAccess() {
	eachValue(c, tokens, func(k key, token Token) error {
		project, err := c.project(token.Project)
		if err != nil {
			return err
		}
		c.imply(tokensByProject, idKey(project.ID).id(token.ID), k)
		c.recount(counters, tokenCounter(project), 1)
		return c.issued(tokens.bucket, token.ID, idKey(token.ID))
	})
	eachValueOfProject(c, members, func(project triage.Project, k key, member Member) error {
		c.imply(membersByHolder, member.holder().id(project.ID), k)
		c.recount(counters, memberCounter(project), 1)
		return errors.Join(c.issued(members.bucket, member.ID, k), c.has(people.bucket, member.Person))
	})
	eachValue(c, people, func(k key, person Person) error {
		c.imply(peopleBySubject, key(nil).text(person.Issuer).text(person.Subject), k)
		// A name may have passed to someone else, who may have given it up since.
		held := map[string]bool{}
		for _, name := range person.Names() {
			if listed := nameKey(name); c.tx.PersonNamed(name) == person.ID && !held[string(listed)] {
				held[string(listed)] = true
				c.imply(peopleByName, listed, k)
			}
		}
		if own := person.Provider + ":" + person.Subject; c.tx.PersonNamed(own) == 0 {
			c.imply(peopleByName, nameKey(own), k)
		}
		return c.issued(people.bucket, person.ID, k)
	})
	c.compare(tokensByProject, membersByHolder, peopleBySubject, peopleByName)
	eachValue(c, sessions, func(_ key, session Session) error { return c.has(people.bucket, session.Person) })
	eachValue(c, submissions, func(key, Submission) error { return nil })
}

func (c *checker) checkCodeHost() {
	for _, facts := range []dense{commitParents, acceptedCommits} {
		c.eachEntry(facts, func(k key, _ []byte) error { return c.hasProject(firstID(k)) })
	}
	c.eachOfProject(containments, nil)
	eachValueOfProject(c, openPulls, nil)
	eachValueOfProject(c, commitChanges, nil)
	eachValueOfProject(c, polledAt, nil)
	eachValueOfProject(c, clusterIssues, func(_ triage.Project, k key, issue ClusterIssue) error {
		return c.has(clusters.bucket, lastID(k), issue.Cluster)
	})
	// A name that is handled twice has two times, and is forgotten at the first. So only a name with no time is wrong.
	timed := map[string]bool{}
	c.each(handledByTime, func(k key, _ []byte) error {
		timed[string(k[timeKeyLength:])] = true
		return nil
	})
	c.each(handled, func(k key, _ []byte) error {
		if !timed[string(k)] {
			return fmt.Errorf("%s lacks it", handledByTime)
		}
		return nil
	})
}
