// Package released tests that what earlier releases wrote, which is in testdata, is still read as they read it.
package released

import (
	"bytes"
	"encoding/json"
	"errors"
	"html"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// eachDataFolder fails if none is of the present format.
func eachDataFolder(t *testing.T, test func(t *testing.T, archive string, older bool)) {
	dir := t.TempDir()
	st, err := store.Open(dir)
	check(t, err)
	check(t, st.Close())
	today, _ := inspect(t, dir)
	archives, err := filepath.Glob("testdata/*.tar.zst")
	check(t, err)
	hasToday := false
	for _, archive := range archives {
		format, _ := inspect(t, unpackFolder(t, archive))
		hasToday = hasToday || format == today
		t.Run(filepath.Base(archive), func(t *testing.T) { test(t, archive, format != today) })
	}
	if !hasToday {
		t.Errorf("testdata has no folder of format %s: see docs/development.md", today)
	}
}

func TestDataFoldersOpenWhole(t *testing.T) {
	eachDataFolder(t, func(t *testing.T, archive string, older bool) {
		var want answers
		check(t, json.Unmarshal(readCompressed(t, strings.Replace(archive, ".tar", ".json", 1)), &want))
		dir := unpackFolder(t, archive)
		st, err := store.Open(dir)
		check(t, err)
		defer func() { _ = st.Close() }()
		if migrated := st.Migration() != nil; migrated != older {
			t.Errorf("migrated: %v", migrated)
		}
		wantConsistent(t, st)
		d := serve(t, dir, st, want.Now)
		d.compare(want)
		for _, filter := range []string{"q=Stock.Label", "q=testing.tRunner", "pull_request_only=true"} {
			if found, _ := d.get("/clusters" + inShop + "&" + filter).(map[string]any); found["items"] == nil || found["total"] == 0.0 {
				t.Errorf("%s finds %v", filter, found)
			}
		}

		// The counters and sequences are where they were, and CI's token and a person's session hold.
		runs := want.API["/runs"+inShop+"&limit=500"].(map[string]any)["items"].([]any)
		last, _ := triage.ParseID(runs[0].(map[string]any)["id"].(string))
		upload := d.send(http.MethodPost, "/api/v1/runs"+inShop, testenv.RaceLog("Drain"), "Authorization", "Bearer "+projectToken)
		if !strings.Contains(upload.Body.String(), "/runs/"+(last+1).String()) {
			t.Errorf("the upload after run %s got %d %s", last, upload.Code, upload.Body)
		}
		if page := d.send(http.MethodGet, "/clusters"+inShop, "", "Cookie", "racedesk_session="+sessionCookie); page.Code != http.StatusOK {
			t.Errorf("the session got %d", page.Code)
		}
		_, err = st.SweepLogs(t.Context())
		check(t, err)
		wantConsistent(t, st)
	})
}

func wantConsistent(t *testing.T, st *store.Store) {
	t.Helper()
	if report, err := st.Check(t.Context()); !report.Consistent || report.Runs == 0 || err != nil {
		t.Errorf("check: %+v, %v", report, err)
	}
}

func (d desk) compare(want answers) {
	var found []string
	for _, path := range slices.Sorted(maps.Keys(want.API)) {
		found = append(found, differences(path+" ", want.API[path], d.get(path))...)
	}
	for path, words := range want.Pages {
		page := d.send(http.MethodGet, path, "")
		text := html.UnescapeString(page.Body.String())
		if page.Code != http.StatusOK || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			d.Errorf("%s answers %d, and should show %q", path, page.Code, words)
		}
	}
	if len(found) > 0 || len(want.API) == 0 {
		d.Errorf("%d answers differ:\n%s", len(found), strings.Join(found[:min(len(found), 20)], "\n"))
	}
}

func TestDataFoldersAreCheckedBackedUpAndRestoredUnopened(t *testing.T) {
	eachDataFolder(t, func(t *testing.T, archive string, older bool) {
		dir := unpackFolder(t, archive)
		if report, err := store.Check(t.Context(), dir); !report.Consistent || report.UnusedLogs > 0 || err != nil {
			t.Errorf("check: %+v, %v", report, err)
		}
		if older {
			return
		}
		var backup bytes.Buffer
		check(t, store.Backup(t.Context(), dir, &backup))
		if summary, report, err := store.Restore(t.Context(), t.TempDir(), &backup); !report.Consistent || !summary.Sound() || err != nil {
			t.Errorf("restore: %+v, %+v, %v", summary, report, err)
		}
	})
}

func TestRunFoldersKeepTheirVerdicts(t *testing.T) {
	server := testenv.StartServer(t)
	records, err := fs.Glob(os.DirFS("."), "testdata/*/record.json")
	if check(t, err); len(records) == 0 {
		t.Fatal("testdata has no run folder")
	}
	for _, path := range records {
		var record triage.Record
		text, err := os.ReadFile(path)
		check(t, errors.Join(err, json.Unmarshal(text, &record)))
		status := map[triage.Result]int{triage.Passed: 0, triage.Failed: 1, triage.Incomplete: 3}[record.Result]
		for _, args := range [][]string{{"gate"}, {"upload", "--project", project}} {
			got := testenv.Command{Env: server.Env()}.Run(t, testenv.Binary(t), append(args, filepath.Dir(path))...)
			if said := got.Stdout + got.Stderr; got.Status != status || !strings.Contains(said, record.FirstConflict) || strings.Contains(said, string(triage.CodeRecordMismatch)) {
				t.Errorf("%v of %s exits %d, want %d:\n%s", args, path, got.Status, status, said)
			}
		}
	}
}
