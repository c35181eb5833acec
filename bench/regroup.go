package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const (
	// Clusters 1 and 2 are in each of the long runs. Each of the small ones after them has runs of its own.
	longRuns    = 100_000
	runsOfSmall = 10
	fewMerged   = 20
	manyMerged  = 200
	bulkRounds  = 5
)

func benchRegroup(l *lab) (err error) {
	dir := l.path("regroup")
	if err := fillForRegrouping(dir); err != nil {
		return err
	}
	if _, err := syncFile(dir + "/racedesk.db"); err != nil {
		return err
	}
	s, err := l.serve(dir)
	if err != nil {
		return err
	}
	// A reindex answers once it has read every log.
	s.client.Timeout = time.Hour
	return errors.Join(s.bulkMerges(), s.waitsOfUploads(), s.stop(), os.RemoveAll(dir))
}

// fillForRegrouping files every run under the fingerprints of an earlier release, so that a reindex changes them all.
func fillForRegrouping(dir string) (err error) {
	st, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	st.SkipSyncs()
	both := string(oneReportLog(0, 1)) + string(oneReportLog(1, 1))
	err = errors.Join(fileOften(st, both, longRuns/2), fileOften(st, strings.ReplaceAll(both, ".go:45 ", ".go:46 "), longRuns/2))
	for race := range bulkRounds * (fewMerged + manyMerged) {
		err = errors.Join(err, fileOften(st, string(oneReportLog(2+race, 1)), runsOfSmall))
	}
	return err
}

func fileOften(st *store.Store, text string, times int) error {
	w, err := st.NewLog()
	if err != nil {
		return err
	}
	defer w.Discard()
	var reader evidence.Reader
	if err := errors.Join(reader.Read("log", strings.NewReader(text), w), w.Close(), w.Keep()); err != nil {
		return err
	}
	logs := reader.Logs()
	for i := range logs[0].Reports {
		logs[0].Reports[i].Fingerprint = "v0" + logs[0].Reports[i].Fingerprint[len("v1"):]
	}
	reports := triage.Decide(triage.Evidence{Logs: logs, Repository: "shop"}).Reports(logs, nil)
	for next := 0; next < times && err == nil; {
		err = st.Update(func(tx *store.Tx) error {
			project, err := tx.EnsureProject("bench/shop", time.Now())
			for end := min(next+runsOfTransaction, times); next < end && err == nil; next++ {
				run := triage.Run{
					Origin: triage.Origin{Branch: "main"}, ReceivedAt: time.Now(), Detector: "go-race", Result: triage.Failed,
					RaceCount: len(reports), Logs: []triage.RunLog{{Name: "log", SHA256: w.SHA256(), Size: w.Size()}},
				}
				digest := sha256.Sum256(fmt.Append(nil, w.SHA256(), next))
				err = tx.AddRun(project, &run, digest[:])
				err = errors.Join(err, tx.SaveVerdictInputs(run.ID, store.VerdictInputs{}), clusters.Open(tx, project, run.ReceivedAt).File(run, nil, reports))
			}
			return err
		})
	}
	return err
}

func (s *server) bulkMerges() error {
	times, next := map[int][]time.Duration{}, triage.ID(3)
	for range bulkRounds {
		for _, count := range []int{fewMerged, manyMerged} {
			ids := make([]triage.ID, count)
			for i := range ids {
				ids[i], next = next, next+1
			}
			body, _ := json.Marshal(map[string]any{"action": "merge", "clusters": ids})
			took, err := s.timed(http.MethodPost, "/api/v1/clusters/changes"+inBench, body, fmt.Sprintf(`"occurrences":%d,`, count*runsOfSmall))
			if err != nil {
				return err
			}
			times[count] = append(times[count], took)
		}
	}
	few, many := milliseconds(percentile(times[fewMerged], 50)), milliseconds(percentile(times[manyMerged], 50))
	figure{"bulk merge of 200 clusters, against 20", many / few, "x", fmt.Sprintf("%.1f ms and %.1f ms", many, few)}.atMost(15)
	return nil
}

func (s *server) waitsOfUploads() error {
	var variants struct{ Lines []triage.VariantGroup }
	answer, err := s.do(http.MethodGet, "/api/v1/clusters/1/variants", nil)
	if err := errors.Join(err, json.Unmarshal(answer, &variants)); err != nil {
		return err
	}
	counted := func(runs int) string { return fmt.Sprintf(`"occurrences":%d,`, runs) }
	for _, work := range []struct{ name, path, body, holds string }{
		{"merge", "/api/v1/clusters/2/changes", `{"action": "merge", "into": "1"}`, `"merged":["2"]`},
		{"undo", "/api/v1/clusters/2/changes", `{"action": "undo"}`, counted(longRuns)},
		{"split", "/api/v1/clusters/1/changes", fmt.Sprintf(`{"action": "split", "split_by": "lines", "keys": [%q]}`, variants.Lines[0].Key), counted(longRuns / 2)},
		{"reindex", "/api/v1/reindex" + inBench, "", fmt.Sprintf(`"changed_runs":%d,`, longRuns+bulkRounds*(fewMerged+manyMerged)*runsOfSmall)},
	} {
		var took time.Duration
		ended := make(chan error, 1)
		go func() {
			var err error
			took, err = s.timed(http.MethodPost, work.path, []byte(work.body), work.holds)
			ended <- err
		}()
		longest, uploads, err := s.uploadUntil(ended)
		if err != nil {
			return err
		}
		detail := fmt.Sprintf("of %d uploads in %.1f s", uploads, took.Seconds())
		figure{"longest upload, during " + work.name + " of 100,000 runs", milliseconds(longest), " ms", detail}.atMost(1000)
	}
	return nil
}

// uploadUntil sends one racy log after another to the project that is being worked on.
func (s *server) uploadUntil(ended <-chan error) (longest time.Duration, uploads int, err error) {
	for {
		log := bytes.Join([][]byte{oneReportLog(9999, 1), fmt.Appendln(nil, time.Now())}, nil)
		took, err := s.timed(http.MethodPost, "/api/v1/runs"+inBench, log, `"race_count":1`)
		if err != nil {
			return 0, 0, err
		}
		longest, uploads = max(longest, took), uploads+1
		select {
		case err := <-ended:
			return longest, uploads, err
		case <-time.After(10 * time.Millisecond):
		}
	}
}
