package probe_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestOptionsAreReadAsTheRuntimeReadsThem(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"more": "report_bugs=false\n"})
	text := probe.AppendOption("report_bugs=1:io_sync=2,io_sync=1 include=more include_if_exists=none", "log_path", "/a b/c:d")
	options := probe.ParseOptions(text, dir)
	if diff := cmp.Diff(probe.Options{"report_bugs": "false", "io_sync": "1", "log_path": "/a b/c:d"}, options); diff != "" {
		t.Error(diff)
	}
	if silencing := options.Silencing("GORACE"); len(silencing) != 1 || silencing[0].Name != "report_bugs=false" || !silencing[0].Unexplained() {
		t.Errorf("silencing: %+v", silencing)
	}
}

func TestAnIncludeIsFollowedOrUnknown(t *testing.T) {
	dir := t.TempDir()
	const off = "report_bugs=0"
	testenv.WriteFiles(t, dir, map[string]string{"app.opts": off, "7.opts": off, "bin/opts": off, "100%": off, "loop": "include=loop include=loop"})
	known := probe.Process{Dir: dir, Name: "./bin/app", Path: filepath.Join(dir, "bin", "app"), PID: 7}
	for _, test := range []struct {
		process    probe.Process
		text, want string
	}{
		{known, "include=%b.opts", off},
		{known, "include_if_exists=%p.opts", off},
		{known, "include=%d/opts", off},
		{known, "include=100%", off},
		{known, "include=gone", "include=gone"},
		{known, "include_if_exists=bin", "include=bin"},
		{known, "include=loop", "include=loop"},
		{probe.Process{Dir: dir}, "include_if_exists=%b.opts", "include=%b.opts"},
	} {
		if got := test.process.Options(test.text).Silencing("GORACE"); len(got) != 1 || got[0].Name != test.want || !got[0].Unexplained() {
			t.Errorf("%s: %+v, want %s", test.text, got, test.want)
		}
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
