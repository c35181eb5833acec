package githubsync_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/githubsync"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func sha(digit string) string { return strings.Repeat(digit, 40) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desk is a store that is joined to a fake GitHub as an App, and delivers only when told to.
type desk struct {
	*githubtest.GitHub
	t       *testing.T
	sync    *githubsync.Sync
	worker  *outbox.Worker
	project triage.Project
}

// newDesk has the cluster 1, which the default branch reported.
func newDesk(t *testing.T) *desk {
	st := storetest.Open(t, t.TempDir())
	d := &desk{GitHub: githubtest.New(t), t: t, worker: outbox.New(st, time.Now, slog.New(slog.DiscardHandler))}
	client, err := github.New(github.Config{APIURL: d.WebURL, AppID: githubtest.AppID, PrivateKey: d.PrivateKey})
	must(t, err)
	services := service.New(st, time.Now, nil)
	d.sync = &githubsync.Sync{GitHub: client, Services: services, Ingest: ingest.New(services).Ingest}
	d.sync.Register(d.worker)
	d.report(triage.Origin{Commit: sha("1"), Branch: "main"})
	must(t, st.Update(func(tx *store.Tx) (err error) {
		d.project, err = tx.Project(githubtest.Repository)
		d.project.AllowAttested = true
		return errors.Join(err, tx.SaveProject(d.project), tx.ConnectGitHub(true))
	}))
	return d
}

func (d *desk) report(origin triage.Origin) {
	d.t.Helper()
	upload := bundle.Upload{Project: githubtest.Repository, Origin: origin, Body: strings.NewReader(testenv.RaceLog("Push"))}
	_, _, err := d.sync.Ingest(d.t.Context(), upload)
	must(d.t, err)
}

// poll makes all deliveries, and those that they call for, without their back-off.
func (d *desk) poll() {
	d.t.Helper()
	must(d.t, d.sync.Poll())
	for range 4 {
		must(d.t, d.sync.Store.Update(func(tx *store.Tx) error { return tx.RetryDeliveriesNow(d.project) }))
		must(d.t, d.worker.Drain(d.t.Context()))
	}
}

func (d *desk) verify(commit string) {
	d.t.Helper()
	proof := storetest.AddProof(d.t, d.sync.Store, d.project, commit)
	must(d.t, d.sync.Store.Update(func(tx *store.Tx) error {
		return clusters.Open(tx, d.project, time.Now()).Verify(1, proof, commit, "ci")
	}))
}

func (d *desk) wantCluster(state triage.ClusterState, fix string) {
	d.t.Helper()
	cluster, err := store.Read(d.sync.Store, func(tx *store.Tx) (triage.Cluster, error) { return tx.Cluster(1) })
	if must(d.t, err); cluster.State != state || cmp.Or(cluster.Fix, cluster.Proposal, &triage.Fix{}).Commit != fix {
		d.t.Fatalf("the cluster is %s with %+v, want %s by %s", cluster.State, cluster.Fix, state, fix)
	}
}

func (d *desk) wantCheck(commit, want string) {
	d.t.Helper()
	d.poll()
	if run := d.Checks(commit)[0]; run.Status+"/"+run.Conclusion != want {
		d.t.Fatalf("the check is %s/%s, want %s:\n%s", run.Status, run.Conclusion, want, run.Output.Summary)
	}
	if verdict := d.verdict(commit); (verdict.Result == triage.Passed) != (want == passes) || verdict.Waiting() != (want == waits) {
		d.t.Fatalf("the check is %s, but the commit's verdict is %+v", want, verdict)
	}
}

const passes, waits, blocks = "completed/success", "in_progress/", "completed/failure"

// verdict is what the API, the page and racedesk wait go by.
func (d *desk) verdict(commit string) triage.CommitVerdict {
	d.t.Helper()
	verdict, err := store.Read(d.sync.Store, func(tx *store.Tx) (triage.CommitVerdict, error) { return verdicts.OfCommit(tx, d.project, commit) })
	must(d.t, err)
	return verdict
}

func (d *desk) passing(job string, attempt int) githubtest.Artifact {
	record := testenv.ScriptRecord(map[string]any{"commit": sha("a"), "job": job, "attempt": attempt})
	return githubtest.Artifact{Name: fmt.Sprintf("racedesk-%s-%d-aB3dE6gH", job, attempt), Zip: testenv.Zip(d.t, map[string]string{"record.json": record, "output.log": testenv.CleanLog})}
}

func (d *desk) openPull() githubtest.Workflow {
	d.SetPull(githubtest.Pull{Number: 1, Head: sha("a"), Branch: "topic"})
	return githubtest.Workflow{ID: 1, Event: "pull_request", Commit: sha("a"), Branch: "topic"}
}

func TestARerunDoesNotPassACommitOnHalfItsEvidence(t *testing.T) {
	d := newDesk(t)
	workflow := d.openPull()
	d.Fail(githubtest.Fault{Operation: "actions/download-artifact", Skip: 1, Times: -1, Status: 500})
	d.SetWorkflow(workflow, d.passing("go", 1), d.passing("tsan", 1))
	d.wantCheck(sha("a"), waits)
	workflow.Running = true
	d.SetWorkflow(workflow)
	d.wantCheck(sha("a"), waits)
	d.ClearFaults()
	workflow.Running = false
	d.SetWorkflow(workflow)
	d.wantCheck(sha("a"), passes)
}

func TestASquashMergeLandsAVerifiedFix(t *testing.T) {
	d := newDesk(t)
	d.openPull()
	d.verify(sha("a"))
	d.poll()
	d.wantCluster(triage.ClusterFixProposed, sha("a"))
	d.SetPull(githubtest.Pull{Number: 1, Head: sha("a"), Closed: true, Merged: true, MergedAs: sha("2")})
	d.poll()
	d.wantCluster(triage.ClusterFixed, sha("2"))
}

func TestGitHubPlacesTheReportsThatComeAfterAFix(t *testing.T) {
	d := newDesk(t)
	d.Push(sha("2"), sha("3"), sha("4"))
	must(t, d.sync.Store.Update(func(tx *store.Tx) error {
		return clusters.Open(tx, d.project, time.Now()).Merged(nil, sha("3"))
	}))
	d.verify(sha("3"))
	d.report(triage.Origin{Commit: sha("2"), Branch: "main"})
	d.poll()
	d.wantCluster(triage.ClusterFixed, sha("3"))
	d.report(triage.Origin{Commit: sha("4"), Branch: "main"})
	d.wantCluster(triage.ClusterFixed, sha("3"))
	d.poll()
	d.wantCluster(triage.ClusterRegressed, sha("3"))
}
