package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestFoldersThatCannotBeOpened(t *testing.T) {
	damage := func(change func([]byte) []byte) func(*testing.T, *Store) {
		return func(t *testing.T, s *Store) {
			check(t, s.Close())
			path := filepath.Join(s.dir, databaseName)
			data, err := os.ReadFile(path)
			check(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
		}
	}
	page := os.Getpagesize()
	for name, test := range map[string]struct {
		spoil func(*testing.T, *Store)
		says  string
	}{
		"locked": {func(*testing.T, *Store) {}, "in use by another racedesk"},
		"newer": {func(t *testing.T, s *Store) {
			check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Put(formatKey, []byte("99")) }))
			check(t, s.Close())
		}, "newer racedesk"},
		"text":  {damage(func([]byte) []byte { return bytes.Repeat([]byte("text"), page*2) }), "is damaged"},
		"short": {damage(func([]byte) []byte { return []byte("text") }), "is damaged"},
		"cut":   {damage(func(data []byte) []byte { return data[:2*page] }), "is damaged"},
		"wiped": {damage(func(data []byte) []byte { clear(data[2*page:]); return data }), "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			test.spoil(t, s)
			if _, err := Open(s.dir); err == nil || !strings.Contains(err.Error(), test.says) {
				t.Errorf("error %v, want %q", err, test.says)
			}
		})
	}
}

func TestPagesCoverAListOnceAndKeepProjectsApart(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		// Ids pass 255, where a key's last byte wraps.
		var shop triage.Project
		var want, got []triage.ID
		for i := range 600 {
			project, err := tx.EnsureProject(fmt.Sprint("acme/shop", i%3), time.Now())
			run := triage.Run{Result: triage.Failed}
			check(t, errors.Join(err, tx.AddRun(project, &run, fmt.Append(nil, i))))
			if i%3 == 1 {
				shop, want = project, slices.Insert(want, 0, run.ID)
			}
		}
		for page := (Page{Limit: 40}); ; {
			list, err := tx.Runs(shop, triage.Failed, page)
			check(t, err)
			if len(list.Items) != 40 || list.Total != 200 {
				t.Fatalf("%d items of %d", len(list.Items), list.Total)
			}
			for _, run := range list.Items {
				got = append(got, run.ID)
			}
			if page.Cursor = list.Next; list.Next == "" {
				break
			}
			if _, err := tx.Runs(triage.Project{ID: 1}, triage.Failed, page); !errors.Is(err, ErrBadCursor) {
				t.Errorf("another project's cursor gave %v", err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		return nil
	}))
}

func TestNewAdminTokenEndsSessions(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Now()
	session := func(tx *Tx) (Session, error) { return tx.Session("cookie", now) }
	_, err := s.AdminToken("first")
	check(t, errors.Join(err, s.Update(func(tx *Tx) error { return tx.AddSession("cookie", Session{ExpiresAt: now.Add(time.Hour)}, now) })))
	kept, err := s.AdminToken("second")
	if _, lost := Read(s, session); kept != "first" || err != nil || lost != nil {
		t.Fatalf("token %q, %v, %v", kept, err, lost)
	}
	check(t, os.Remove(AdminTokenPath(s.dir)))
	kept, err = s.AdminToken("third")
	if _, lost := Read(s, session); kept != "third" || err != nil || !errors.Is(lost, ErrNotFound) {
		t.Errorf("token %q, %v, %v", kept, err, lost)
	}
}
