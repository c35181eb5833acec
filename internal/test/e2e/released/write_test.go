package released

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/racedesk/racedesk/internal/server/demo"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

var writeAs = flag.String("write", "", "write a data folder and its answers to testdata, under this `name`")

// TestWriteDataFolder makes the demo's history, and adds what the demo has no use for.
func TestWriteDataFolder(t *testing.T) {
	if *writeAs == "" {
		t.Skip("it writes test data, and runs with -write NAME")
	}
	dir := t.TempDir()
	st, err := store.Open(dir)
	check(t, err)
	check(t, demo.Load(t.Context(), st))
	now := time.Now().UTC().Truncate(time.Second)
	d := serve(t, dir, st, now)
	d.addDecisions()
	check(t, st.Update(func(tx *store.Tx) error {
		shop, err := tx.Project(project)
		return errors.Join(err, addAccess(tx, shop, now), addCodeHost(tx, shop, now), addFindings(tx, shop, now), removeCleanRun(tx, shop))
	}))
	recorded, err := json.MarshalIndent(d.record(now), "", " ")
	check(t, errors.Join(err, st.Close(), os.Remove(store.AdminTokenPath(dir))))
	if _, empty := inspect(t, dir); len(empty) > 0 {
		t.Fatalf("nothing is in %v", empty)
	}
	packFolder(t, dir, filepath.Join("testdata", *writeAs+".tar.zst"))
	writeCompressed(t, filepath.Join("testdata", *writeAs+".json.zst"), recorded)
}

// inspect returns a database's format and its empty buckets.
func inspect(t *testing.T, dir string) (format string, empty []string) {
	t.Helper()
	db, err := bolt.Open(filepath.Join(dir, "racedesk.db"), 0, &bolt.Options{ReadOnly: true})
	check(t, err)
	check(t, errors.Join(db.View(func(tx *bolt.Tx) error {
		format = string(tx.Bucket([]byte("meta")).Get([]byte("format")))
		return tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			// These hold only work that is under way.
			passing := slices.Contains([]string{"moves", "recounts", "reownings", "reindexes", "dense/reindexed-runs", "awaited-names", "name-arrivals", "unjudged"}, string(name))
			if first, _ := b.Cursor().First(); first == nil && !passing {
				empty = append(empty, string(name))
			}
			return nil
		})
	}), db.Close()))
	return format, empty
}

func (d desk) must(method, path, body string) (answer map[string]any) {
	d.Helper()
	got := d.send(method, "/api/v1"+path, body)
	if got.Code/100 != 2 {
		d.Fatalf("%s %s: %d %s", method, path, got.Code, got.Body)
	}
	check(d.T, json.Unmarshal(got.Body.Bytes(), &answer))
	return answer
}

// addDecisions leaves a merge, a split, and a fix that is in doubt.
func (d desk) addDecisions() {
	d.must(http.MethodPut, "/webhook"+inShop, `{"url": "https://chat.example.com/hook"}`)
	commits := 0
	report := func(log string) (cluster string) {
		commits++
		d.must(http.MethodPost, fmt.Sprintf("/runs%s&job=extra&branch=main&commit=%040d", inShop, commits), log)
		newest := 0
		for _, item := range d.must(http.MethodGet, "/clusters"+inShop+"&limit=500", "")["items"].([]any) {
			id, _ := triage.ParseID(item.(map[string]any)["id"].(string))
			newest = max(newest, int(id))
		}
		return fmt.Sprint(newest)
	}
	decide := func(cluster, decision string) { d.must(http.MethodPost, "/clusters/"+cluster+"/changes", decision) }
	push, pop := report(testenv.RaceLog("Push")), report(testenv.RaceLog("Pop"))
	decide(pop, `{"action": "merge", "into": "`+push+`"}`)

	drain := report(testenv.RaceLog("Drain"))
	report(strings.Replace(testenv.RaceLog("Drain"), "ring.go:41", "ring.go:47", 1))
	pairs := d.must(http.MethodGet, "/clusters/"+drain+"/variants", "")["lines"].([]any)
	decide(drain, fmt.Sprintf(`{"action": "split", "split_by": "lines", "keys": [%q]}`, pairs[0].(map[string]any)["key"]))

	decide(report(testenv.RaceLog("Peek")), `{"action": "fix", "commit": "`+strings.Repeat("a", 40)+`"}`)
	report(testenv.RaceLog("Peek"))
}

func addAccess(tx *store.Tx, shop triage.Project, now time.Time) error {
	_, err := tx.AddToken(shop, "ci", projectToken, now)
	person, failure := tx.SavePerson(store.Person{Provider: "oidc", Issuer: "https://id.example.com", Subject: "1", Emails: []string{"test-account@example.com"}})
	err = errors.Join(err, failure, tx.AddSession(sessionCookie, store.Session{Person: person.ID, ExpiresAt: now.Add(time.Hour)}, now))
	_, failure = tx.SaveMember(shop, store.Member{Name: person.Name(), Person: person.ID, Role: "viewer", GrantedBy: "admin", GrantedAt: now})
	return errors.Join(err, failure, tx.SaveSubmission([]byte("a form"), store.Submission{Location: "/clusters/1", ExpiresAt: now.Add(time.Hour)}))
}

func addCodeHost(tx *store.Tx, shop triage.Project, now time.Time) error {
	commits, err := tx.PullCommits(shop, 212, store.Page{})
	if err != nil {
		return err
	}
	head := commits.Items[0]
	return errors.Join(
		tx.ConnectGitHub(true),
		tx.SaveOpenPull(shop, store.OpenPull{Number: 212, Head: head, Comment: 1, CommentSeenAt: now}),
		tx.SaveChangedPaths(shop, head, []string{"cart/cart.go"}),
		tx.SaveClusterIssue(shop, store.ClusterIssue{Cluster: 1, Number: 7, URL: "https://code.example.com/demo/shop/issues/7"}),
		tx.SaveContainment(shop, head, strings.Repeat("b", 40), triage.Lacks),
		tx.SetIssueClosed(shop, project+"#8", true),
		tx.SaveDependencies(shop, map[string]string{"example.com/gateway": "v1.2.0"}),
		tx.SavePolledAt(shop, now),
		tx.MarkHandled("artifact 1", now),
		tx.QueueReevaluation(1),
		clusters.Open(tx, shop, now).Verify(slices.Max(tx.ClusterIDs(shop))-1, 1, head, "racedesk prove"),
	)
}

// addFindings leaves what reproduce, bisect and an open meeting do.
func addFindings(tx *store.Tx, shop triage.Project, now time.Time) error {
	variant, err := tx.Variant(1)
	plan := triage.Plan{Format: triage.PlanFormat, Fingerprint: variant.Fingerprint, Program: "shop", Rate: triage.Hits{Hits: 20, Runs: 20}}
	introduction := triage.Introduction{NamedCommit: triage.NamedCommit{Commit: strings.Repeat("c", 40)}, Confidence: 0.99, At: now}
	return errors.Join(err, tx.SavePlan(variant.ID, triage.StoredPlan{Plan: plan}), tx.SaveIntroduction(1, introduction),
		tx.SaveMeetingNotes(shop, suppressions.Notes{Text: "-race is slow", Chair: "@acme/platform"}))
}

// removeCleanRun does the work of retention, and leaves that of the sweep. Another run has the same log.
func removeCleanRun(tx *store.Tx, shop triage.Project) error {
	seen := map[string]bool{}
	for id := tx.LastRunID(); ; id-- {
		run, err := tx.Run(id)
		if err != nil {
			return err
		}
		if run.RaceCount == 0 && seen[run.Logs[0].SHA256] {
			return tx.RemoveRun(shop, run)
		}
		seen[run.Logs[0].SHA256] = true
	}
}
