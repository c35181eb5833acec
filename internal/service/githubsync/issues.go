package githubsync

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// issueRequest is the payload of openIssue.
type issueRequest struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// IssueOf says how far the issue of a cluster has come. That of a cluster merged into it counts too.
func IssueOf(tx *store.Tx, project triage.Project, cluster triage.ID) (status views.IssueStatus, err error) {
	issues, err := tx.ClusterIssues(project)
	for _, issue := range issues {
		if tx.MergeRoot(issue.Cluster) == tx.MergeRoot(cluster) && (status.State == "" || issue.Cluster == cluster) {
			status = views.IssueStatus{State: views.IssueOpen, Number: issue.Number, URL: issue.URL}
			if issue.Closed {
				status.State = views.IssueClosed
			}
		}
	}
	if err != nil || status.State != "" {
		return status, err
	}
	delivery, asked, err := tx.Delivery(project, openIssue, cluster.String())
	if asked {
		status = views.IssueStatus{State: views.IssuePending, Problem: delivery.Problem}
	}
	return status, err
}

// AskForIssue has an issue opened from a cluster, unless it has one or is about to.
func (s *Sync) AskForIssue(project triage.Project, cluster triage.ID, by string) error {
	return s.Store.Update(func(tx *store.Tx) error {
		if status, err := IssueOf(tx, project, cluster); err != nil || status.State != "" {
			return err
		}
		return tx.Enqueue(project, openIssue, cluster.String(), issueRequest{by, s.Now()})
	})
}

func (t *task) openIssue() error {
	var asked issueRequest
	var cluster triage.Cluster
	var sample triage.Sample
	id, _ := triage.ParseID(t.delivery.Subject)
	err := t.Store.View(func(tx *store.Tx) (err error) {
		if cluster, err = tx.Cluster(tx.MergeRoot(id)); err == nil {
			sample, err = tx.Sample(cluster)
		}
		return errors.Join(err, json.Unmarshal(t.delivery.Payload, &asked))
	})
	if err != nil {
		return err
	}
	title, body := views.Issue(cluster, sample, t.link(cluster.Path()))
	issue, err := t.repo.OpenIssue(t.ctx, title, fmt.Sprintf("<!-- racedesk cluster %s -->", id), body, asked.At)
	if err != nil {
		return err
	}
	return t.Store.Update(func(tx *store.Tx) error {
		_, err := clusters.Open(tx, t.project, t.Now()).Apply(cluster.ID, triage.Decision{Action: triage.Link, URL: issue.URL}, asked.By)
		// A cluster whose list of links is full still shows its issue.
		if full := refusal.From(err) != nil; err != nil && !full {
			return err
		}
		return tx.SaveClusterIssue(t.project, store.ClusterIssue{Cluster: id, Number: issue.Number, URL: issue.URL, Closed: issue.Done})
	})
}

func issueKey(repository string, number int) string {
	return strings.ToLower(repository) + "#" + strconv.Itoa(number)
}

// watchedIssues names the issues and pull requests that a removal condition waits for, and the open
// ones of clusters. With every, the closed ones of clusters too.
func (s *Sync) watchedIssues(tx *store.Tx, project triage.Project, every bool) (keys []string, err error) {
	rules, err := tx.AllRules(project, false)
	for _, rule := range rules {
		// The same number on another host is another issue.
		address := rule.Removal.Issue
		if rule.Removal.Kind == suppressions.IssueClosed && (!strings.Contains(address, "://") || strings.HasPrefix(address, s.GitHub.WebURL()+"/")) {
			keys = append(keys, rule.Removal.IssueKey())
		}
	}
	issues, failure := tx.ClusterIssues(project)
	for _, issue := range issues {
		if every || !issue.Closed {
			keys = append(keys, issueKey(project.Name, issue.Number))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), errors.Join(err, failure)
}

func (t *task) followIssue() error {
	key := t.delivery.Subject
	watched, err := store.Read(t.Store, func(tx *store.Tx) ([]string, error) { return t.watchedIssues(tx, t.project, true) })
	if err != nil || !slices.Contains(watched, key) {
		return err
	}
	repository, digits, _ := strings.Cut(key, "#")
	number, _ := strconv.Atoi(digits)
	issue, err := t.repo.Issue(t.ctx, repository, number)
	if err != nil {
		return err
	}
	return t.Store.Update(func(tx *store.Tx) error {
		linked, err := tx.ClusterIssues(t.project)
		for _, link := range linked {
			if link.Closed = issue.Done; issueKey(t.project.Name, link.Number) == key {
				err = errors.Join(err, tx.SaveClusterIssue(t.project, link))
			}
		}
		return errors.Join(err, tx.SetIssueClosed(t.project, key, issue.Done))
	})
}
