package ingest

import (
	"errors"
	"io"
	"testing"

	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage"
)

// desk gives tests the inside of its pipeline.
type desk struct {
	*servicetest.Desk
	*Pipeline
}

func newDesk(t testing.TB) *desk {
	t.Helper()
	d := servicetest.New(t, New)
	return &desk{d, d.Pipeline.(*Pipeline)}
}

func (d *desk) text(log triage.RunLog) string {
	d.T.Helper()
	reader, err := d.Store.OpenLog(log.SHA256)
	if err != nil {
		d.T.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err = errors.Join(err, reader.Close()); err != nil {
		d.T.Fatal(err)
	}
	return string(text)
}
