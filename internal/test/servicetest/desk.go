// Package servicetest runs the services on a real store, for tests that upload runs and act on them.
package servicetest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// Project is the name of the project that a Desk works on.
const Project = "acme/shop"

// Pipeline is ingest.Pipeline, whose own tests use this package.
type Pipeline interface {
	Ingest(context.Context, bundle.Upload) (triage.Run, bool, error)
}

// Desk is one store and its services, with a project that accepts other scripts' records.
type Desk struct {
	*service.Services
	T        testing.TB
	Dir      string
	Project  triage.Project
	Pipeline Pipeline
	// Ahead is how far the clock is ahead of the real one.
	Ahead time.Duration

	start func(*store.Store)
}

// New makes a Desk. newPipeline is ingest.New.
func New[P Pipeline](t testing.TB, newPipeline func(*service.Services) P) *Desk {
	t.Helper()
	d := &Desk{T: t, Dir: t.TempDir()}
	d.start = func(st *store.Store) {
		d.Services = service.New(st, func() time.Time { return time.Now().Add(d.Ahead) }, nil)
		d.Pipeline = newPipeline(d.Services)
	}
	st := storetest.Open(t, d.Dir)
	st.SkipSyncs()
	d.start(st)
	d.ChangeProject(triage.ProjectChange{AllowAttested: new(true)})
	return d
}

// Must fails the test on an error.
func (d *Desk) Must(err error) {
	d.T.Helper()
	if err != nil {
		d.T.Fatal(err)
	}
}

// Restart forgets all that is not stored, and finishes what was cut off.
func (d *Desk) Restart() {
	d.T.Helper()
	d.start(d.Store)
	d.Must(d.Resume(d.T.Context()))
	if Read(d, func(tx *store.Tx) (bool, error) {
		return tx.IsReindexing(d.Project) || len(tx.RecountingClusters()) > 0, nil
	}) {
		d.T.Fatal("work is left after Resume")
	}
}

// InTinySteps ends each transaction as early as it can be, and gives a context that ends after some of them.
func (d *Desk) InTinySteps(steps int) context.Context {
	ctx, cancel := context.WithCancel(d.T.Context())
	d.T.Cleanup(cancel)
	d.Clusters.Budget = func() clusters.Budget {
		if steps--; steps == 0 {
			cancel()
		}
		return func() bool { return true }
	}
	return ctx
}

// ChangeProject changes the project's settings.
func (d *Desk) ChangeProject(change triage.ProjectChange) {
	d.T.Helper()
	var err error
	d.Project, err = d.Projects.Change(Project, change)
	d.Must(err)
}

// Try uploads a log or an archive.
func (d *Desk) Try(origin triage.Origin, body string) (triage.Run, bool, error) {
	return d.Pipeline.Ingest(d.T.Context(), bundle.Upload{Project: Project, Origin: origin, Body: strings.NewReader(body)})
}

// Send uploads what must become a new run.
func (d *Desk) Send(origin triage.Origin, body string) triage.Run {
	d.T.Helper()
	run, created, err := d.Try(origin, body)
	if err != nil || !created {
		d.T.Fatalf("created = %t, error %v", created, err)
	}
	return run
}

// Job is a run with a record, whose log reports a race in each of races.
type Job struct {
	triage.Origin
	Races  []string
	Record map[string]any
	Policy string
}

// Run uploads a job.
func (d *Desk) Run(j Job) triage.Run {
	d.T.Helper()
	log, record := testenv.CleanLog, map[string]any{"commit": j.Commit}
	if len(j.Races) > 0 {
		log += testenv.RaceLog(j.Races...)
		maps.Copy(record, map[string]any{"result": "failed", "exit_code": 66, "race_count": len(j.Races), "first_conflict": "queue/ring.go:41"})
	}
	maps.Copy(record, j.Record)
	files := map[string]string{"record.json": testenv.ScriptRecord(record), "output.log": log}
	if j.Policy != "" {
		files["policy.yaml"] = j.Policy
	}
	return d.Send(j.Origin, testenv.Zip(d.T, files))
}

// Read reads from the store.
func Read[T any](d *Desk, from func(*store.Tx) (T, error)) T {
	d.T.Helper()
	value, err := store.Read(d.Store, from)
	if err != nil {
		d.T.Fatal(err)
	}
	return value
}

// RunCount counts the stored runs.
func (d *Desk) RunCount() int {
	return Read(d, func(tx *store.Tx) (int, error) { return tx.RunCount(d.Project, ""), nil })
}

// AllClusters lists the clusters, newest first.
func (d *Desk) AllClusters() []triage.Cluster {
	return Read(d, func(tx *store.Tx) (store.List[triage.Cluster], error) {
		return tx.Clusters(d.Project, store.Page{})
	}).Items
}

// Codes joins the codes of reasons.
func Codes(reasons []triage.Reason) string {
	var all []string
	for _, reason := range reasons {
		all = append(all, string(reason.Code))
	}
	return strings.Join(slices.Compact(all), " ")
}
