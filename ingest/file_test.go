package ingest

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestAnUploadThatCannotBeFiledTakesNoSpace(t *testing.T) {
	d := newDesk(t)
	stored := d.Send(triage.Origin{}, testenv.RaceLog("Push"))
	full := errors.New("no room")
	defer func(today []func(*intake, *store.Tx) error) { filingSteps = today }(filingSteps)
	filingSteps = append(slices.Clip(filingSteps), func(*intake, *store.Tx) error { return full })

	_, _, err := d.Try(triage.Origin{}, testenv.Zip(t, map[string]string{"old.log": testenv.RaceLog("Push"), "new.log": testenv.RaceLog("Pop")}))
	logs, _ := filepath.Glob(filepath.Join(d.Dir, "logs", "*", "*"))
	marks, _ := filepath.Glob(filepath.Join(d.Dir, "unfiled", "*"))
	if !errors.Is(err, full) || len(logs) != 1 || len(marks) > 0 || d.text(stored.Logs[0]) != testenv.RaceLog("Push") {
		t.Errorf("error %v, logs %v, marks %v", err, logs, marks)
	}
}

func TestARuleWhoseDateCannotBeStoredLosesNoReport(t *testing.T) {
	d := newDesk(t)
	for _, date := range []string{`"expires_at": "9999-12-31T23:59:59-08:00"`, `"created_at": "2026-01-01T00:00:00+24:00"`} {
		run := d.Send(triage.Origin{}, testenv.Zip(t, map[string]string{
			"output.log": testenv.RaceLog("Push"), "record.json": testenv.ScriptRecord(nil),
			"suppressions.json": `[{"pattern": "race:Push", ` + date + `}]`,
		}))
		if run.Result != triage.Failed {
			t.Errorf("with %s the run is %s", date, run.Result)
		}
	}
}
