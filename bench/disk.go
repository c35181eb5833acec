package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/triage"
)

const (
	// The first uploads make the clusters, and the spare pages that every later transaction reuses.
	diskWarmUp  = 500
	diskUploads = 6000
	diskRaces   = 50
	// modelRecord is that of a real run of 14 packages.
	modelRecord = "../internal/server/demo/recorded/go-racy/record.json"
)

// benchDisk takes the worst ordinary case: each run has one occurrence, and a commit and a log of its own.
func benchDisk(l *lab) error {
	origin := func(i int) string {
		return fmt.Sprintf("%s&commit=%s&job=race-tests&run_id=%d", inBench, commitNumbered(i), 18_000_000_000+i)
	}
	onMain, err := l.growth(func(i int) (string, []byte, error) { return origin(i) + "&branch=main", repeatLog(i), nil })
	if err != nil {
		return err
	}
	figure{"a repeated occurrence, alone in its run", onMain, " B", "growth of the whole database"}.atMost(300)
	inPull, err := l.growth(func(i int) (string, []byte, error) {
		return fmt.Sprintf("%s&pr=%d&branch=feature/change-%[2]d", origin(i), 1+i/3), repeatLog(i), nil
	})
	if err != nil {
		return err
	}
	figure{"  in pull requests of three commits each", inPull, " B", ""}.atMost(300)
	withRecord, err := l.growth(func(i int) (string, []byte, error) {
		folder, err := recordedRun(i)
		return inBench, folder, err
	})
	if err == nil {
		figure{"  with the record of racedesk run", withRecord, " B", "and its commit's parents"}.show()
	}
	return err
}

func repeatLog(i int) []byte { return oneReportLog(i%diskRaces, uint64(i)) }

// growth gives the bytes by which each upload grows the database.
func (l *lab) growth(upload func(i int) (query string, body []byte, err error)) (float64, error) {
	dir := l.path("disk")
	before, err := l.sizeAfter(dir, 0, diskWarmUp, upload)
	if err != nil {
		return 0, err
	}
	after, err := l.sizeAfter(dir, diskWarmUp, diskWarmUp+diskUploads, upload)
	return float64(after-before) / diskUploads, errors.Join(err, os.RemoveAll(dir))
}

// sizeAfter counts all pages up to the last in use, free ones too. The file itself grows 16 MB at a time.
func (l *lab) sizeAfter(dir string, from, to int, upload func(i int) (string, []byte, error)) (size int64, err error) {
	s, err := l.serve(dir)
	if err != nil {
		return 0, err
	}
	var clients errgroup.Group
	clients.SetLimit(2)
	for i := from; i < to; i++ {
		clients.Go(func() error {
			query, body, err := upload(i)
			if err == nil {
				err = s.upload(query, body, 1)
			}
			return err
		})
	}
	if err := errors.Join(clients.Wait(), s.expectRuns(to), s.stop()); err != nil {
		return 0, err
	}
	db, err := bolt.Open(filepath.Join(dir, "racedesk.db"), 0, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return 0, err
	}
	err = db.View(func(tx *bolt.Tx) error {
		size = tx.Size()
		return nil
	})
	return size, errors.Join(err, db.Close())
}

// recordedRun packs the folder of a run on the default branch.
func recordedRun(i int) ([]byte, error) {
	var record triage.Record
	var reader evidence.Reader
	log := repeatLog(i)
	model, err := os.ReadFile(modelRecord)
	if err := errors.Join(err, json.Unmarshal(model, &record), reader.Read("output.log", bytes.NewReader(log), io.Discard)); err != nil {
		return nil, err
	}
	record.RunID, record.Commit, record.Job = fmt.Sprint(18_000_000_000+i), commitNumbered(i), "race-tests"
	record.StartedAt, record.DurationMS = time.Now().Add(-time.Minute).UTC().Truncate(time.Second), int64(20_000+i)
	record.LogSHA256, record.Checkout.Root = reader.Logs()[0].SHA256, "/src/shop"
	record.Repository = &triage.RepositoryFacts{Ancestry: triage.Ancestry{record.Commit: {commitNumbered(i - 1)}}}
	triage.Conclude(triage.Evidence{Record: &record, Logs: reader.Logs(), Now: time.Now()})
	text, err := json.Marshal(record)

	var folder bytes.Buffer
	archive := zip.NewWriter(&folder)
	for name, content := range map[string][]byte{"record.json": text, "output.log": log} {
		file, failure := archive.Create(name)
		if failure == nil {
			_, failure = file.Write(content)
		}
		err = errors.Join(err, failure)
	}
	err = errors.Join(err, archive.Close())
	return folder.Bytes(), err
}
