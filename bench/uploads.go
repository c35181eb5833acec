package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	uploadClients = 32
	uploadCount   = 6000
	uploadSize    = 50_000
	uploadRaces   = 200
	inBench       = "?project=bench/shop"
)

func benchUploads(l *lab) (err error) {
	logs := make([][]byte, uploadCount+1)
	for i := range logs {
		logs[i] = twoReportLog(i)
	}
	floor, err := perSecond(func(i int) error { return writeDurably(l.path(fmt.Sprint("floor-", i)), logs[i]) })
	if err != nil {
		return err
	}
	s, err := l.serve(l.path("uploads"))
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, s.stop()); err == nil {
			used := s.process.ProcessState.UserTime() + s.process.ProcessState.SystemTime()
			figure{"the server's CPU time for each upload", milliseconds(used) / uploadCount, " ms", "the pages included"}.show()
		}
	}()
	send := func(i int) error {
		// Four jobs to a commit, on the default branch, so that each upload looks for its baseline.
		query := fmt.Sprintf("%s&branch=main&commit=%08x%032x&job=job-%d", inBench, uint32(i/4)*2654435761, i/4, i%4)
		return s.upload(query, logs[i], 2)
	}
	if err := send(uploadCount); err != nil {
		return err
	}

	var pages []time.Duration
	var reader errgroup.Group
	var ended atomic.Bool
	reader.Go(func() (err error) {
		pages, err = s.browse(&ended)
		return err
	})
	rate, err := perSecond(send)
	ended.Store(true)
	if err := errors.Join(err, reader.Wait(), s.expectRuns(uploadCount+1)); err != nil {
		return err
	}
	peak, err := peakMemory(s.process)
	figure{"durable uploads of 50 KB, 32 clients", rate, "/s", ""}.atLeast(300)
	figure{"their time, against a plain write and fsync", floor / rate, "x", fmt.Sprintf("which gives %.0f files a second", floor)}.show()
	figure{"pages meanwhile, p95", milliseconds(percentile(pages, 95)), " ms", fmt.Sprintf("of %d pages", len(pages))}.atMost(100)
	figure{"the server's memory meanwhile", peak, " MB", ""}.show()
	return err
}

func twoReportLog(seed int) []byte {
	var log bytes.Buffer
	w := newLogWriter(&log, uint64(seed))
	for _, size := range []int{uploadSize / 2, uploadSize} {
		w.racyTest((seed + size/1000) % uploadRaces)
		w.fill(size)
	}
	w.finish()
	return log.Bytes()
}

// perSecond does a piece of work uploadCount times, with all clients at once.
func perSecond(work func(i int) error) (float64, error) {
	var clients errgroup.Group
	clients.SetLimit(uploadClients)
	start := time.Now()
	for i := range uploadCount {
		clients.Go(func() error { return work(i) })
	}
	err := clients.Wait()
	return uploadCount / time.Since(start).Seconds(), err
}

// writeDurably is the least that keeps a new file through a power cut.
func writeDurably(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// upload checks that the run has that many reports.
func (s *server) upload(query string, log []byte, reports int) error {
	answer, err := s.do(http.MethodPost, "/api/v1/runs"+query, bytes.NewReader(log))
	if err != nil {
		return err
	}
	return checkRun(answer, reports)
}

func checkRun(answer []byte, reports int) (err error) {
	var run struct {
		ID        string
		RaceCount int `json:"race_count"`
	}
	if err = json.Unmarshal(answer, &run); err == nil && run.RaceCount != reports {
		err = fmt.Errorf("run %s has %d reports, and its log %d", run.ID, run.RaceCount, reports)
	}
	return err
}

func (s *server) expectRuns(want int) error {
	answer, err := s.do(http.MethodGet, "/api/v1/runs"+inBench, nil)
	if err != nil {
		return err
	}
	var list struct{ Total int }
	if err = json.Unmarshal(answer, &list); err == nil && list.Total != want {
		err = fmt.Errorf("the server holds %d runs, and was sent %d", list.Total, want)
	}
	return err
}

// browse times one page after another until it is told to end.
func (s *server) browse(ended *atomic.Bool) (times []time.Duration, err error) {
	paths := []string{"/clusters" + inBench, "/clusters/1", "/runs" + inBench, "/runs/1", "/review" + inBench}
	for err == nil && (len(times) == 0 || !ended.Load()) {
		start := time.Now()
		_, err = s.do(http.MethodGet, paths[len(times)%len(paths)], nil)
		times = append(times, time.Since(start))
		time.Sleep(20 * time.Millisecond)
	}
	return times, err
}
