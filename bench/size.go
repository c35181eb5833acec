package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	fullClusters = 10_000
	// A pass asks for this many different pages of a kind. The first pass warms up, and is not counted.
	pageRounds = 200
	pagePasses = 5
)

// sizes holds a server at the full size, and one at a tenth.
type sizes [2]*server

func benchSize(l *lab) error {
	full, tenth := l.path("full"), l.path("tenth")
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	var filling errgroup.Group
	filling.Go(func() error { return fillCrowd(full, fullClusters) })
	filling.Go(func() error { return fillCrowd(tenth, fullClusters/10) })
	if err := filling.Wait(); err != nil {
		return err
	}
	return errors.Join(measureSize(l, full, tenth), os.RemoveAll(full), os.RemoveAll(tenth))
}

func measureSize(l *lab, full, tenth string) (err error) {
	var both sizes
	for i, dir := range []string{full, tenth} {
		// The first start would otherwise wait for the disk to take all that was just filled in.
		size, failure := syncFile(filepath.Join(dir, "racedesk.db"))
		if failure != nil {
			return failure
		}
		start := time.Now()
		if both[i], err = l.serve(dir); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, both[i].stop()) }()
		if _, err := both[i].page("/clusters"+inBench, "Next page"); err != nil {
			return err
		}
		if dir == full {
			figure{"start-up, to the first inbox", milliseconds(time.Since(start)), " ms", fmt.Sprintf("with a database of %d MB", size/1e6)}.atMost(1000)
		}
	}
	if _, err := both[0].page("/api/v1/clusters"+inBench+"&limit=1", fmt.Sprintf(`"total":%d`, fullClusters)); err != nil {
		return err
	}
	for _, measure := range []func() error{both.pages, both.uploads, both[0].rareWork} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func syncFile(path string) (size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	size, err = file.Seek(0, io.SeekEnd)
	return size, errors.Join(err, file.Sync(), file.Close())
}

// timed makes one request, whose answer must hold a text.
func (s *server) timed(method, path string, body []byte, holds string) (time.Duration, error) {
	start := time.Now()
	answer, err := s.do(method, path, bytes.NewReader(body))
	took := time.Since(start)
	if err == nil && !bytes.Contains(answer, []byte(holds)) {
		err = fmt.Errorf("the answer to %s %s lacks %q", method, path, holds)
	}
	return took, err
}

func (s *server) page(path, holds string) (time.Duration, error) {
	return s.timed(http.MethodGet, path, nil, holds)
}

// inTurns gives the p95 of a request at each size. The servers take turns, so that both meet the same noise.
func (both sizes) inTurns(request func(s *server, round int) (time.Duration, error)) (full, tenth float64, err error) {
	var times [2][]time.Duration
	for round := range pageRounds * pagePasses {
		for i, s := range both {
			took, err := request(s, round)
			if err != nil {
				return 0, 0, err
			}
			if round >= pageRounds {
				times[i] = append(times[i], took)
			}
		}
	}
	return milliseconds(percentile(times[0], 95)), milliseconds(percentile(times[1], 95)), nil
}

func (both sizes) pages() error {
	same := func(path, holds string) func(int) (string, string) {
		return func(int) (string, string) { return path, holds }
	}
	inbox := "/clusters" + inBench
	typeOf := func(race int) string { return fmt.Sprint(subjects[race%len(subjects)], race) }
	for _, page := range []struct {
		name string
		at   func(round int) (path, holds string)
	}{
		{"inbox", same(inbox, "Next page")},
		{"inbox of one owner", same(inbox+"&view=all&owner=@bench/team3", "Next page")},
		{"search that finds one cluster", func(round int) (string, string) {
			return inbox + "&q=" + typeOf(700+round) + ").Store", fmt.Sprintf(`href="/clusters/%d"`, 701+round)
		}},
		{"search that finds an eighth", same(inbox+"&q=*ledger+refresh", "Next page")},
		{"search that finds all", same(inbox+"&q=serve", "Next page")},
		{"cluster", func(round int) (string, string) { return fmt.Sprint("/clusters/", 501+round), typeOf(500 + round) }},
		{"cluster of four fifths of the runs", func(round int) (string, string) {
			return fmt.Sprint("/clusters/", 1+round%hotRaces), typeOf(round % hotRaces)
		}},
		{"review of 500 rules", same("/review"+inBench, "500 rules")},
	} {
		full, tenth, err := both.inTurns(func(s *server, round int) (time.Duration, error) { return s.page(page.at(round % pageRounds)) })
		if err != nil {
			return err
		}
		figure{page.name + ", p95", full, " ms", ""}.atMost(50)
		figure{"  against a tenth of the size", full / tenth, "x", fmt.Sprintf("which takes %.2f ms", tenth)}.atMost(1.5)
	}
	// It has no target. It ranks all files that have a race, and here each cluster has its own.
	full, tenth, err := both.inTurns(func(s *server, _ int) (time.Duration, error) { return s.page("/overview"+inBench, "@bench/team3") })
	if err == nil {
		figure{"overview, p95", full, " ms", fmt.Sprintf("and %.2f ms at a tenth of the size", tenth)}.show()
	}
	return err
}

// uploads all go to one commit, branch and cluster.
func (both sizes) uploads() error {
	full, tenth, err := both.inTurns(func(s *server, round int) (time.Duration, error) {
		path := fmt.Sprintf("/api/v1/runs%s&branch=main&job=job-1&commit=%s", inBench, commitNumbered(-1))
		return s.timed(http.MethodPost, path, oneReportLog(1, uint64(round)), `"race_count":1`)
	})
	if err == nil {
		figure{"upload, p95, against a tenth of the size", full / tenth, "x", fmt.Sprintf("%.2f ms and %.2f ms", full, tenth)}.show()
	}
	return err
}

// rareWork times what reads all clusters, or all runs of one. It comes last, because it has runs judged again.
func (s *server) rareWork() error {
	rule := fmt.Sprintf(`{"pattern": %q, "owner": "@bench/team1", "reason": "Only a statistic.", "expires_at": %q,
		"removal_condition": {"kind": "manual", "text": "the cache is gone"}}`, patternOf(700), time.Now().AddDate(0, 0, 30).Format(time.DateOnly))
	for _, work := range []struct{ name, path, body, holds string }{
		{"preview of a rule", "/api/v1/suppressions/preview" + inBench, rule, `"id":"701"`},
		{"merge of two clusters", "/api/v1/clusters/802/changes", `{"action": "merge", "into": "801"}`, `"merged":["802"]`},
		{"merge of the two largest clusters", "/api/v1/clusters/2/changes", `{"action": "merge", "into": "1"}`, `"merged":["2"]`},
	} {
		took, err := s.timed(http.MethodPost, work.path, []byte(work.body), work.holds)
		if err != nil {
			return err
		}
		figure{work.name, milliseconds(took), " ms", ""}.show()
	}
	return nil
}
