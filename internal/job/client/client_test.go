package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestUploadRetriesOnlyTemporaryFailures(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"a.log": testenv.CleanLog})
	const run = `{"id": "4", "result": "failed"}`
	for name, test := range map[string]struct {
		statuses   []int
		body, says string
	}{
		"recovers":        {[]int{503, 429, 0, 201}, run, ""},
		"stays down":      {[]int{502, 502, 502, 502}, "<html>", "502: Bad Gateway"},
		"refused":         {[]int{401}, `{"message": "revoked"}`, "401: revoked"},
		"redirected":      {[]int{302}, run, "redirects"},
		"a page":          {[]int{200}, "<html>", "check RACEDESK_SERVER"},
		"an empty answer": {[]int{200, 200, 200, 200}, "", "broke off"},
		"a cut answer":    {[]int{201, 201, 201, 201}, run[:20], "broke off"},
		"a full disk":     {[]int{507, 201}, run, ""},
		"some other JSON": {[]int{200}, `{"result": "passed"}`, "check RACEDESK_SERVER"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), testenv.CleanLog) {
					t.Errorf("the body is %q", body)
				}
				status := test.statuses[min(int(requests.Add(1)), len(test.statuses))-1]
				if status == 0 {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Location", "/login")
				w.WriteHeader(status)
				_, _ = io.WriteString(w, test.body)
			}))
			defer proxy.Close()
			client, err := newClient(proxy.URL, "token")
			if err != nil {
				t.Fatal(err)
			}
			client.Retries, client.firstWait = 3, time.Millisecond
			got, err := client.Upload(t.Context(), Upload{Project: "acme/shop", Paths: []string{filepath.Join(dir, "a.log")}})
			if test.says == "" && (err != nil || got.Result != triage.Failed) || test.says != "" && (err == nil || !strings.Contains(err.Error(), test.says)) {
				t.Errorf("run %+v, error %v", got, err)
			}
			if int(requests.Load()) != len(test.statuses) {
				t.Errorf("%d requests, want %d", requests.Load(), len(test.statuses))
			}
		})
	}
}

func TestPlanMakesARunOfEachRunFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	record := testenv.ScriptRecord(map[string]any{"project": "acme/shop"})
	testenv.WriteFiles(t, ".", map[string]string{"jobs/go/record.json": record, "jobs/c/deep/record.json": record, "logs/a/race.1": ""})
	got, err := Plan("", triage.Origin{}, ci.Job{}, []string{"jobs"})
	want := []Upload{{Project: "acme/shop", Paths: []string{"jobs/c/deep"}}, {Project: "acme/shop", Paths: []string{"jobs/go"}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if got, err = Plan("acme/web", triage.Origin{}, ci.Job{}, []string{"."}); err != nil || len(got) != 3 || got[2].Paths[0] != "logs" {
		t.Errorf("plan %+v, error %v", got, err)
	}
	if _, err := Plan("", triage.Origin{}, ci.Job{}, []string{"logs"}); err == nil || !strings.Contains(err.Error(), "--project") {
		t.Errorf("bare logs with no project gave %v", err)
	}
}
