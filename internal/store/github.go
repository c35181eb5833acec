package store

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// The kinds of delivery that a change of a verdict asks for.
const (
	// DeliverPull has the number of a pull request as its subject.
	DeliverPull = "github-pull"
	// DeliverCommit has a commit's hash as its subject.
	DeliverCommit = "github-commit"
)

var (
	githubKey      = key("github")
	openPulls      = newTable[OpenPull]("github-pulls")      // project, number
	commitChanges  = newTable[[]string]("github-changes")    // project, start of the commit
	clusterIssues  = newTable[ClusterIssue]("github-issues") // project, cluster
	polledAt       = newTable[time.Time]("github-polls")     // project
	handled        = newBucket("github-handled")             // name
	handledByTime  = newBucket("github-handled-at")          // time, name
	timeKeyLength  = len(timeKey(time.Time{}))
	handledKeptFor = 8 * 24 * time.Hour // Enterprise Server redelivers a webhook for 7 days.
)

// ConnectGitHub says whether verdicts are to be sent to GitHub from now on.
func (tx *Tx) ConnectGitHub(connected bool) error { return meta.set(tx, githubKey, connected) }

// GitHubConnected returns what ConnectGitHub was last told.
func (tx *Tx) GitHubConnected() bool { return meta.in(tx).Get(githubKey) != nil }

// OnGitHub reports whether GitHub is connected, and the project's name could be a repository's there.
func (tx *Tx) OnGitHub(project triage.Project) bool {
	return tx.GitHubConnected() && strings.Count(project.Name, "/") == 1
}

// EnqueuePull asks for a pull request's comment and check to be brought up to date.
func (tx *Tx) EnqueuePull(project triage.Project, number int) error {
	return tx.Enqueue(project, DeliverPull, strconv.Itoa(number), nil)
}

// OpenPull is an open pull request, as GitHub last showed it.
type OpenPull struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
	Fork   bool   `json:"fork,omitempty"`
	// HeadSeenAt is when GitHub showed Head.
	HeadSeenAt time.Time `json:"head_seen_at,omitzero"`
	// Comment is the ID of racedesk's comment, and CommentSeenAt when it was last known to be there.
	Comment       int64     `json:"comment,omitempty"`
	CommentSeenAt time.Time `json:"comment_seen_at,omitzero"`
}

func pullKey(project triage.Project, number int) key { return idKey(project.ID).id(triage.ID(number)) }

// OpenPull returns a pull request, if it is known to be open.
func (tx *Tx) OpenPull(project triage.Project, number int) (OpenPull, bool, error) {
	return openPulls.find(tx, pullKey(project, number))
}

// OpenPulls returns the pull requests that are known to be open.
func (tx *Tx) OpenPulls(project triage.Project) ([]OpenPull, error) {
	return openPulls.all(tx, idKey(project.ID))
}

// SaveOpenPull stores a pull request.
func (tx *Tx) SaveOpenPull(project triage.Project, pull OpenPull) error {
	return openPulls.put(tx, pullKey(project, pull.Number), pull)
}

// ForgetPull notes that a pull request is no longer open.
func (tx *Tx) ForgetPull(project triage.Project, number int) error {
	return openPulls.in(tx).Delete(pullKey(project, number))
}

// SaveChangedPaths stores the files that GitHub says a commit's pull request changes. Nil is unknown.
func (tx *Tx) SaveChangedPaths(project triage.Project, commit string, paths []string) error {
	return commitChanges.put(tx, commitPrefix(project, commit), paths)
}

// ChangedPaths returns what SaveChangedPaths stored.
func (tx *Tx) ChangedPaths(project triage.Project, commit string) ([]string, error) {
	paths, _, err := commitChanges.find(tx, commitPrefix(project, commit))
	return paths, err
}

// ClusterIssue is the GitHub issue that was opened from a cluster.
type ClusterIssue struct {
	Cluster triage.ID `json:"cluster"`
	Number  int       `json:"number"`
	URL     string    `json:"url"`
	Closed  bool      `json:"closed"`
}

// ClusterIssues returns all issues that were opened from a project's clusters.
func (tx *Tx) ClusterIssues(project triage.Project) ([]ClusterIssue, error) {
	return clusterIssues.all(tx, idKey(project.ID))
}

// SaveClusterIssue stores the issue of a cluster.
func (tx *Tx) SaveClusterIssue(project triage.Project, issue ClusterIssue) error {
	return clusterIssues.put(tx, idKey(project.ID).id(issue.Cluster), issue)
}

// PolledAt returns when a project's artifacts were last listed, and the zero time if never.
func (tx *Tx) PolledAt(project triage.Project) (time.Time, error) {
	at, _, err := polledAt.find(tx, idKey(project.ID))
	return at, err
}

// SavePolledAt stores when a project's artifacts were listed.
func (tx *Tx) SavePolledAt(project triage.Project, at time.Time) error {
	return polledAt.put(tx, idKey(project.ID), at)
}

// Handled reports whether MarkHandled was lately called with that name.
func (tx *Tx) Handled(name string) bool { return handled.in(tx).Get(key(name)) != nil }

// MarkHandled remembers a webhook or an artifact for as long as it may come again, and forgets older ones.
func (tx *Tx) MarkHandled(name string, now time.Time) error {
	for {
		oldest, _ := handledByTime.in(tx).Cursor().First()
		if oldest == nil || bytes.Compare(oldest, timeKey(now.Add(-handledKeptFor))) >= 0 {
			break
		}
		oldest = slices.Clone(oldest)
		if err := errors.Join(handled.in(tx).Delete(oldest[timeKeyLength:]), handledByTime.in(tx).Delete(oldest)); err != nil {
			return err
		}
	}
	return errors.Join(handled.mark(tx, key(name)), handledByTime.mark(tx, append(timeKey(now), name...)))
}
