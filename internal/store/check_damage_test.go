package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/racedesk/racedesk/internal/server/demo"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/retention"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fullFolder has the demo's data, and what the demo lacks.
func fullFolder(t *testing.T) string {
	dir, now := t.TempDir(), time.Now()
	st, err := store.Open(dir)
	must(t, err)
	st.SkipSyncs()
	must(t, demo.Load(t.Context(), st))
	_, err = retention.Remove(t.Context(), st, now)
	must(t, err)
	must(t, st.Update(func(tx *store.Tx) error {
		projects, err := tx.Projects()
		must(t, err)
		project := projects[0]
		person, personErr := tx.SavePerson(store.Person{Provider: "github", Issuer: "https://github.com", Subject: "1"})
		_, grantErr := tx.SaveMember(project, store.Member{Person: person.ID, Role: "viewer", GrantedBy: "admin", GrantedAt: now})
		_, tokenErr := tx.AddToken(project, "ci", "secret", now)
		merged := tx.ClusterIDs(project)
		_, mergeErr := clusters.Open(tx, project, now).Apply(merged[1], triage.Decision{Action: triage.Merge, Into: merged[0]}, "admin")
		variant, variantErr := tx.Variant(1)
		return errors.Join(mergeErr, personErr, grantErr, tokenErr, variantErr,
			tx.SavePlan(1, triage.StoredPlan{Plan: triage.Plan{Format: triage.PlanFormat, Fingerprint: variant.Fingerprint, Program: "shop"}}),
			tx.AddSession("cookie", store.Session{Person: person.ID, ExpiresAt: now.Add(time.Hour)}, now),
			tx.SaveSubmission([]byte("digest"), store.Submission{Location: "/"}),
			tx.MarkHandled("delivery", now), tx.MarkNotified(project, "news"), tx.QueueReevaluation(1),
			tx.SaveWebhook(project, store.Webhook{}), tx.Enqueue(project, store.WebhookKind, "news", nil),
			tx.SaveOpenPull(project, store.OpenPull{Number: 1}), tx.SaveClusterIssue(project, store.ClusterIssue{Cluster: 1}),
			tx.SaveChangedPaths(project, "3f9d0b2", []string{"a.go"}), tx.SavePolledAt(project, now),
			tx.SaveContainment(project, "3f9d0b2", "4f9d0b2", triage.Containment("yes")), tx.SetIssueClosed(project, "acme/shop#1", true))
	}))
	must(t, st.Close())
	return dir
}

// Nothing else in the database implies an entry of these buckets, so the loss of one cannot show.
var freestanding = strings.Fields(`
	awaiting-base closed-issues codeowners containments dense/accepted-commits dense/commit-parents dense/removed-commits dependencies excuses
	github-changes github-handled github-issues github-polls github-pulls meetings notified outbox plans policies released-logs sessions
	splits submissions suppression-usage traits unsettled unsettled-at verified-fixes webhooks`)

// The values of these are empty or free text.
var anyValue = strings.Fields(`
	awaiting-base closed-issues containments dependencies github-handled github-handled-at notified released-logs splits unsettled-at
	variants-by-fingerprint verified-fixes`)

func TestCheckFindsDamageInEveryBucket(t *testing.T) {
	testenv.SkipIfShort(t, "checks the database three times for each bucket")
	db, err := bolt.Open(filepath.Join(fullFolder(t), "racedesk.db"), 0o600, nil)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	passes := func(change func(*bolt.Tx) error) bool {
		tx, err := db.Begin(true)
		must(t, err)
		defer func() { must(t, tx.Rollback()) }()
		must(t, change(tx))
		return store.Passes(t.Context(), tx)
	}
	if !passes(func(*bolt.Tx) error { return nil }) {
		t.Fatal("the folder is not consistent to begin with")
	}
	for _, name := range store.BucketNames() {
		if name == "meta" {
			continue
		}
		var k []byte
		must(t, db.View(func(tx *bolt.Tx) error {
			first, _ := tx.Bucket([]byte(name)).Cursor().First()
			k = bytes.Clone(first)
			return nil
		}))
		want := func(damage string, exempt bool, change func(*bolt.Bucket) error) {
			if !exempt && passes(func(tx *bolt.Tx) error { return change(tx.Bucket([]byte(name))) }) {
				t.Errorf("check passes %s in %s", damage, name)
			}
		}
		stray := bytes.Repeat([]byte{0, 0, 0, 0, 0, 0, 0x7f, 0x7f}, 3)
		// A time whose name is no longer kept is harmless.
		want("a stray entry", name == "github-handled-at", func(b *bolt.Bucket) error { return b.Put(stray, stray[:8]) })
		want("a lost entry", k == nil || slices.Contains(freestanding, name), func(b *bolt.Bucket) error { return b.Delete(k) })
		want("a wrong value", k == nil || slices.Contains(anyValue, name), func(b *bolt.Bucket) error { return b.Put(k, stray[:8]) })
	}
}

func TestCheckOfAFolderFromBeforeABucketWasAdded(t *testing.T) {
	dir := t.TempDir()
	st, err := store.Open(dir)
	must(t, errors.Join(err, st.Close()))
	path := filepath.Join(dir, "racedesk.db")
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte("webhooks")) }), db.Close()))
	before, err := os.ReadFile(path)
	must(t, err)
	report, err := store.Check(t.Context(), dir)
	if now, _ := os.ReadFile(path); err != nil || !report.Consistent || !bytes.Equal(before, now) {
		t.Errorf("%+v, %v, or the file was changed", report, err)
	}
}
