package ingest

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const projectName = "acme/shop"

// desk is a pipeline on a real store, with a project that accepts other scripts' records.
type desk struct {
	*Pipeline
	t       testing.TB
	dir     string
	project triage.Project
}

func newDesk(t testing.TB) *desk {
	t.Helper()
	d := &desk{t: t, dir: t.TempDir()}
	d.Pipeline = New(storetest.Open(t, d.dir), time.Now)
	d.change(triage.ProjectChange{AllowAttested: new(true)})
	return d
}

func (d *desk) change(change triage.ProjectChange) {
	d.t.Helper()
	err := d.store.Update(func(tx *store.Tx) (err error) {
		d.project, err = tx.EnsureProject(projectName, time.Now())
		change.Apply(&d.project)
		return errors.Join(err, tx.SaveProject(d.project))
	})
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) try(origin triage.Origin, body string) (triage.Run, bool, error) {
	return d.Ingest(d.t.Context(), Upload{Project: projectName, Origin: origin, Body: strings.NewReader(body)})
}

// send uploads what must become a new run.
func (d *desk) send(origin triage.Origin, body string) triage.Run {
	d.t.Helper()
	run, created, err := d.try(origin, body)
	if err != nil || !created {
		d.t.Fatalf("created = %t, error %v", created, err)
	}
	return run
}

// job is a run with a record, whose log reports a race in each of races.
type job struct {
	triage.Origin
	races  []string
	record map[string]any
	policy string
}

func (d *desk) run(j job) triage.Run {
	d.t.Helper()
	log, record := testenv.CleanLog, map[string]any{"commit": j.Commit}
	if len(j.races) > 0 {
		log += testenv.RaceLog(j.races...)
		maps.Copy(record, map[string]any{"result": "failed", "exit_code": 66, "race_count": len(j.races), "first_conflict": "queue/ring.go:41"})
	}
	maps.Copy(record, j.record)
	files := map[string]string{"record.json": testenv.ScriptRecord(record), "output.log": log}
	if j.policy != "" {
		files["policy.yaml"] = j.policy
	}
	return d.send(j.Origin, testenv.Zip(d.t, files))
}

func read[T any](d *desk, from func(*store.Tx) (T, error)) T {
	d.t.Helper()
	value, err := store.Read(d.store, from)
	if err != nil {
		d.t.Fatal(err)
	}
	return value
}

func (d *desk) runCount() int {
	return read(d, func(tx *store.Tx) (int, error) { return tx.RunCount(d.project, ""), nil })
}

func (d *desk) clusters() []triage.Cluster {
	return read(d, func(tx *store.Tx) (store.List[triage.Cluster], error) {
		return tx.Clusters(d.project, store.Page{})
	}).Items
}

func (d *desk) text(log triage.RunLog) string {
	d.t.Helper()
	reader, err := d.store.OpenLog(log.SHA256)
	if err != nil {
		d.t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err = errors.Join(err, reader.Close()); err != nil {
		d.t.Fatal(err)
	}
	return string(text)
}

func codes(reasons []triage.Reason) string {
	var all []string
	for _, reason := range reasons {
		all = append(all, string(reason.Code))
	}
	return strings.Join(slices.Compact(all), " ")
}
