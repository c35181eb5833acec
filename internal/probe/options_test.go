package probe_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/testenv"
)

func TestOptionsAreReadAsTheRuntimeReadsThem(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"more": "report_bugs=false\ninclude=more\n"})
	text := probe.AppendOption("report_bugs=1:io_sync=2,io_sync=1 include=more include_if_exists=none", "log_path", "/a b/c:d")
	options := probe.ParseOptions(text, dir)
	if diff := cmp.Diff(probe.Options{"report_bugs": "false", "io_sync": "1", "log_path": "/a b/c:d"}, options); diff != "" {
		t.Error(diff)
	}
	if silencing := options.Silencing("GORACE"); len(silencing) != 1 || silencing[0].Name != "report_bugs=false" || !silencing[0].Unexplained() {
		t.Errorf("silencing: %+v", silencing)
	}
}

func TestLogFilesLeavesOutThoseOfEarlierRuns(t *testing.T) {
	dir, began := t.TempDir(), time.Now().Add(-time.Minute)
	testenv.WriteFiles(t, dir, map[string]string{"race.1": "", "race.22": "", "race.app.3": "", "race.go": "", "races.4": ""})
	if err := os.Chtimes(filepath.Join(dir, "race.1"), began, began.Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	want := []string{filepath.Join(dir, "race.22"), filepath.Join(dir, "race.app.3")}
	if diff := cmp.Diff(want, probe.LogFiles(filepath.Join(dir, "race"), began)); diff != "" {
		t.Error(diff)
	}
}
