// Package faults tests the real server against crashes, failing disks and damaged files.
package faults

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const inShop = "?project=acme/shop"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// upload is one run to send, with what the server must then show of it.
type upload struct {
	name, query, contentType, body string
	logs                           map[string]string
	// races names the function of each report.
	races []string
}

// noise is test output that compresses badly.
func noise(random *rand.Rand, lines int) string {
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "    ring_test.go:20: took %d then %d then %d\n", random.Int32(), random.Int32(), random.Int32())
	}
	return text.String()
}

// newUpload makes one of six shapes. Its races are common ones, and now and then one of its own.
func newUpload(t *testing.T, random *rand.Rand, n int) upload {
	u := upload{name: fmt.Sprint("ci-", n), races: []string{fmt.Sprint("Common", random.IntN(4)), fmt.Sprint("Common", 4+random.IntN(2))}}
	if random.IntN(4) == 0 {
		u.races[random.IntN(2)] = fmt.Sprint("Own", n)
	}
	origin := url.Values{"run_id": {u.name}, "commit": {fmt.Sprintf("%07x", n*7919)}, "branch": {"main"}}
	if random.IntN(3) == 0 {
		origin.Set("branch", "topic")
		origin.Set("pr", fmt.Sprint(1+random.IntN(5)))
	}
	u.query = inShop + "&" + origin.Encode()
	log := noise(random, 5) + testenv.RaceLog(u.races...)
	switch random.IntN(6) {
	case 0:
		// Many runs share this log's file.
		u.races = []string{"Common0"}
		log = testenv.RaceLog(u.races...)
		u.body = log
	case 1:
		log = noise(random, 3000) + log
		u.body = log
	case 2:
		u.body = testenv.Gzip(t, log)
	case 3:
		u.logs = map[string]string{"a.log": log, "b.log": noise(random, 5) + testenv.RaceLog("Common6")}
		u.body, u.races = testenv.Zip(t, u.logs), append(u.races, "Common6")
		return u
	case 4:
		log, u.races = noise(random, 5)+testenv.CleanLog, nil
		u.contentType, u.body = form(t, testenv.ScriptRecord(map[string]any{"run_id": u.name, "commit": origin.Get("commit")}), log)
	default:
		u.body = log
	}
	u.logs = map[string]string{"": log}
	return u
}

func form(t *testing.T, record, log string) (contentType, body string) {
	var text bytes.Buffer
	writer := multipart.NewWriter(&text)
	for _, part := range [][3]string{{"record", "record.json", record}, {"log", "output.log", log}} {
		file, err := writer.CreateFormFile(part[0], part[1])
		if err == nil {
			_, err = io.WriteString(file, part[2])
		}
		if err != nil {
			t.Error(err)
		}
	}
	_ = writer.Close()
	return writer.FormDataContentType(), text.String()
}

// answer has the status 0 if none came, or it broke off.
type answer struct {
	status int
	header http.Header
	body   string
}

func send(server *testenv.Server, method, path, contentType, body string) answer {
	request, err := http.NewRequest(method, server.URL+path, strings.NewReader(body))
	if err != nil {
		return answer{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+server.AdminToken)
	request.Header.Set("Content-Type", cmp.Or(contentType, "application/octet-stream"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (u upload) send(server *testenv.Server) answer {
	return send(server, http.MethodPost, "/api/v1/runs"+u.query, u.contentType, u.body)
}

func post(server *testenv.Server, path, json string) answer {
	return send(server, http.MethodPost, path, "application/json", json)
}

func suppress(server *testenv.Server, function string) answer {
	return post(server, "/api/v1/suppressions"+inShop, fmt.Sprintf(
		`{"pattern": "race_top:example.com/shop/queue.%s", "owner": "@acme/queue", "reason": "Only a statistic.", "removal_condition": {"kind": "manual", "text": "Never."}, "expires_at": %q}`,
		function, time.Now().AddDate(0, 0, 20).Format(time.RFC3339)))
}

type run struct {
	ID        string
	RunID     string `json:"run_id"`
	RaceCount int    `json:"race_count"`
	Logs      []struct{ Name string }
	Findings  []struct{ Cluster string }
}

func (a answer) run() (r run) {
	_ = json.Unmarshal([]byte(a.body), &r)
	return r
}

// list follows a list, whose path has a query, to its end, and fails unless it is as long as it says.
func list[T any](t *testing.T, server *testenv.Server, path string) (all []T) {
	t.Helper()
	for cursor := ""; ; {
		var page struct {
			Items []T
			Total int
			Next  string
		}
		server.GetJSON(t, path+"&limit=500&cursor="+url.QueryEscape(cursor), &page)
		if all, cursor = append(all, page.Items...), page.Next; cursor == "" {
			if len(all) != page.Total {
				t.Fatalf("%s lists %d of %d", path, len(all), page.Total)
			}
			return all
		}
	}
}

// wantWhole fails unless a run has every byte of its logs, and a cluster for each race.
func (u upload) wantWhole(t *testing.T, server *testenv.Server, id string) {
	t.Helper()
	var stored run
	server.GetJSON(t, "/api/v1/runs/"+id, &stored)
	if stored.RunID != u.name || stored.RaceCount != len(u.races) || len(stored.Findings) != len(u.races) || len(stored.Logs) != len(u.logs) {
		t.Fatalf("%s has %d logs and the races %v, and is stored as %+v", u.name, len(u.logs), u.races, stored)
	}
	for i, name := range slices.Sorted(maps.Keys(u.logs)) {
		if got := server.Get(t, fmt.Sprintf("/api/v1/runs/%s/log?file=%d", id, i)); got != u.logs[name] {
			t.Fatalf("log %d of %s has %d bytes, which are not the %d that were sent", i, u.name, len(got), len(u.logs[name]))
		}
	}
	for i, finding := range stored.Findings {
		var cluster struct {
			Title       string
			Occurrences int
		}
		server.GetJSON(t, "/api/v1/clusters/"+finding.Cluster, &cluster)
		// The common ones are merged and taken apart again.
		if own := strings.HasPrefix(u.races[i], "Own"); cluster.Occurrences == 0 || own && (cluster.Occurrences != 1 || !strings.Contains(cluster.Title, u.races[i])) {
			t.Fatalf("the race %s of %s is in the cluster %+v", u.races[i], u.name, cluster)
		}
	}
}

// wantCommand runs racedesk, which must end with that status, say those things, and print no stack trace.
func wantCommand(t *testing.T, command testenv.Command, args []string, status int, says ...string) {
	t.Helper()
	outcome := command.Run(t, testenv.Binary(t), args...)
	text := outcome.Stdout + outcome.Stderr
	if outcome.Status != status || strings.Contains(text, "goroutine ") || slices.ContainsFunc(says, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Fatalf("%v: exit status %d, want %d and %q:\n%s", args, outcome.Status, status, says, text)
	}
}
