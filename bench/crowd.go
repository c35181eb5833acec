package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const (
	occurrencesOfCluster = 100
	reportsOfRun         = 10
	runsOfCommit         = 4
	crowdRules           = 500
	crowdAge             = 180 * 24 * time.Hour
	// Each hot race is in four of five runs, so they have two fifths of all occurrences. Their lines keep moving.
	hotRaces    = 5
	hotVariants = 200
	// Only so that filling is quick.
	runsOfTransaction = 500
)

// crowd fills a data folder with half a year of one project. It parses each report once, and then
// hands runs to the code that files an upload. All runs share one stored log.
type crowd struct {
	clusters int
	start    time.Time
	random   *rand.Rand
	project  triage.Project
	log      triage.RunLog
	// races holds the variants of each race.
	races [][]parsedRace
	rules map[int]suppressions.Rule
}

type parsedRace struct {
	reported triage.Reported
	reasons  []triage.Reason
}

func (c *crowd) runs() int { return c.clusters * occurrencesOfCluster / reportsOfRun }

func fillCrowd(dir string, clusters int) (err error) {
	st, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	st.SkipSyncs()
	c := &crowd{clusters: clusters, start: time.Now().Add(-crowdAge), random: rand.New(rand.NewPCG(1, 1)), rules: map[int]suppressions.Rule{}}
	if err := errors.Join(c.parse(), c.keepLog(st), st.Update(c.found)); err != nil {
		return err
	}
	for next := 0; next < c.runs() && err == nil; {
		err = st.Update(func(tx *store.Tx) (err error) {
			for end := min(next+runsOfTransaction, c.runs()); next < end && err == nil; next++ {
				if err = c.file(tx, next); err == nil && next == c.clusters/reportsOfRun-1 {
					err = c.addRules(tx)
				}
			}
			return err
		})
	}
	return err
}

func oneReportLog(race int, seed uint64) []byte {
	var log bytes.Buffer
	w := newLogWriter(&log, seed)
	w.tests = race - 1
	w.racyTest(race)
	w.finish()
	return log.Bytes()
}

func (c *crowd) parse() error {
	c.races = make([][]parsedRace, c.clusters)
	for race := range c.clusters {
		for variant := 0; variant == 0 || (race < hotRaces && variant < hotVariants); variant++ {
			var reader evidence.Reader
			text := strings.ReplaceAll(string(oneReportLog(race, 1)), ".go:45 ", fmt.Sprintf(".go:%d ", 45+variant))
			if err := reader.Read("log", strings.NewReader(text), io.Discard); err != nil {
				return err
			}
			verdict := triage.Decide(triage.Evidence{Logs: reader.Logs(), Repository: "shop"})
			c.races[race] = append(c.races[race], parsedRace{verdict.Reports(reader.Logs(), nil)[0], verdict.Reasons})
		}
	}
	return nil
}

func (c *crowd) keepLog(st *store.Store) error {
	w, err := st.NewLog()
	if err != nil {
		return err
	}
	defer w.Discard()
	_, err = w.Write(oneReportLog(0, 1))
	err = errors.Join(err, w.Close(), w.Keep())
	c.log = triage.RunLog{Name: "log", SHA256: w.SHA256(), Size: w.Size()}
	return err
}

func (c *crowd) found(tx *store.Tx) (err error) {
	if c.project, err = tx.EnsureProject("bench/shop", c.start); err != nil {
		return err
	}
	var owners strings.Builder
	for area := range 100 {
		fmt.Fprintf(&owners, "/area%d/ @bench/team%d\n", area, area%10)
	}
	return tx.SaveCodeowners(c.project, store.BranchFile{Text: owners.String()})
}

// pick has the first runs report each race once, so that race n is cluster n+1.
func (c *crowd) pick(run int) (races []int) {
	for len(races) < reportsOfRun {
		race := hotRaces + c.random.IntN(c.clusters-hotRaces)
		if n := run*reportsOfRun + len(races); n < c.clusters {
			race = n
		} else if len(races) < hotRaces-1 {
			race = (run + len(races)) % hotRaces
		}
		if !slices.Contains(races, race) {
			races = append(races, race)
		}
	}
	return races
}

func commitNumbered(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n)))[:40] }

func (c *crowd) file(tx *store.Tx, n int) error {
	commit := n / runsOfCommit
	run := triage.Run{
		Origin:     triage.Origin{Commit: commitNumbered(commit), Branch: "main", RunID: fmt.Sprint(10_000_000_000 + commit), Job: fmt.Sprint("job-", n%runsOfCommit)},
		ReceivedAt: c.start.Add(crowdAge / time.Duration(c.runs()) * time.Duration(n)),
		Detector:   "go-race", Result: triage.Failed, RaceCount: reportsOfRun, Logs: []triage.RunLog{c.log},
	}
	if commit%3 == 2 && n*reportsOfRun >= c.clusters {
		run.PR = 1 + commit/12
		run.Branch = fmt.Sprint("change-", run.PR)
	}
	var reports []triage.Reported
	var seen registry.Observation
	for _, race := range c.pick(n) {
		parsed := c.races[race][n*len(c.races[race])/c.runs()]
		if rule, excused := c.rules[race]; excused {
			parsed.reported.Occurrence.Excused, seen.Rules = true, append(seen.Rules, rule)
			seen.Findings = append(seen.Findings, suppressions.Finding{Conflict: parsed.reported.Sample.Conflict, Fingerprint: parsed.reported.Shape.Fingerprint})
		} else {
			run.Reasons = append(run.Reasons, parsed.reasons[0])
		}
		reports = append(reports, parsed.reported)
	}
	digest := sha256.Sum256(fmt.Append(nil, n))
	tracker := clusters.Open(tx, c.project, run.ReceivedAt)
	rules, err := registry.Open(tx, c.project, run.ReceivedAt)
	if err := errors.Join(err, tx.AddRun(c.project, &run, digest[:])); err != nil {
		return err
	}
	seen.Run = run
	return errors.Join(tx.SaveVerdictInputs(run.ID, store.VerdictInputs{}), tracker.LearnAncestry(run, nil), tracker.File(run, nil, reports), rules.Observe(seen))
}

// addRules gives each rule a condition that a person must check, so that all are on the agenda.
func (c *crowd) addRules(tx *store.Tx) error {
	rules, err := registry.Open(tx, c.project, time.Now())
	if err != nil {
		return err
	}
	for i := range crowdRules {
		race := 100 + i
		cluster, err := rules.Cluster(fmt.Sprint(race + 1))
		if err != nil {
			return err
		}
		entry, err := rules.Add(api.AddRequest{Aim: api.Aim{Pattern: patternOf(race)}, By: "bench", Parts: api.Parts{
			Owner: "@bench/team1", Reason: "Only a statistic.", Removal: suppressions.ParseCondition("the cache is gone"),
			ExpiresAt: time.Now().AddDate(0, 0, 3+i%100).Format(time.DateOnly),
		}}, suppressions.Clusters{cluster})
		if err != nil {
			return err
		}
		c.rules[race] = entry.Rule
	}
	// The shared log is not that of the earlier runs, so they must not be judged again.
	waiting, err := tx.QueuedReevaluations()
	for _, work := range waiting {
		err = errors.Join(err, tx.AdvanceReevaluation(work, ""))
	}
	return err
}

func patternOf(race int) string {
	return fmt.Sprintf("race:(*%s%d).Store", subjects[race%len(subjects)], race)
}
