package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// maxWorkloads bounds the tallies of one cluster.
const maxWorkloads = 40

// Trial places a run among those that did the same work. The zero Trial is that of a bare log.
type Trial struct {
	Workload string `json:"workload"`
	// Before counts the workload's earlier complete runs.
	Before int `json:"before"`
	// Complete runs are counted for every cluster. Any other counts only for those that it reported.
	Complete bool `json:"complete,omitempty"`
}

// Tally is what a cluster keeps of one workload. With the workload's own counter it gives the rate,
// so a clean run touches no cluster.
type Tally struct {
	// First and Last are the counter before the first report, and after the last.
	First   int `json:"first"`
	Last    int `json:"last"`
	Reports int `json:"reports"`
	// Incomplete counts the reports that the counter leaves out.
	Incomplete int `json:"incomplete,omitempty"`
}

// testFilter matches the options with which go test, GoogleTest, ctest and cargo choose among tests.
var testFilter = lazyregexp.New(`^--?(?:(?:test\.)?(?:run|skip|short)|tags|gtest_filter|R|E|L|LE|test)(=|$)`)

// WorkloadKey is the same for runs of the same tests under the same detector on the same line of
// development: the default branch, one pull request or one other branch. A bare log has none,
// and neither has a run that is no fresh sample.
func WorkloadKey(project Project, run Run, record *Record) string {
	if !record.IsSample() {
		return ""
	}
	parts := []string{run.Detector, record.Directory, record.TestTarget, record.WorkloadProfile}
	if !run.OnDefaultBranch(project) {
		parts = append(parts, strconv.Itoa(run.PR), run.Branch, strconv.FormatBool(run.Trust.Untrusted()))
	}
	for i, arg := range record.Command {
		if match := testFilter.FindStringSubmatch(arg); match != nil {
			if parts = append(parts, arg); match[1] == "" && i+1 < len(record.Command) {
				parts = append(parts, record.Command[i+1])
			}
		}
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// tally counts a run. One whose report was forced shows that the defect is there, and so starts the
// count, but its own plain sample is a clean one.
func (t *Counters) tally(trial Trial, natural bool) {
	tally, known := t.Workloads[trial.Workload]
	if trial.Workload == "" || (!known && len(t.Workloads) >= maxWorkloads) {
		return
	}
	if !known {
		tally.First, tally.Last = trial.Before, trial.Before
	}
	if natural {
		tally.Reports++
		if tally.Last = trial.Before; trial.Complete {
			tally.Last++
		} else {
			tally.Incomplete++
		}
	}
	workloads := map[string]Tally{}
	maps.Copy(workloads, t.Workloads)
	workloads[trial.Workload], t.Workloads = tally, workloads
}

// Rate says how often a cluster reproduces, among the runs of the workloads that have reported it.
// It is the natural rate: a report that was forced is none of Reports.
type Rate struct {
	// Reports of Runs reported it. Runs starts with the first report, since the code may have been sound before.
	Reports int `json:"reports"`
	Runs    int `json:"runs"`
	// CleanBefore and CleanSince count the complete runs before the first report, and after the last.
	CleanBefore int `json:"clean_before"`
	CleanSince  int `json:"clean_since"`
	// Luck is the chance of CleanSince clean runs in a row, if the defect is still there.
	Luck float64 `json:"luck"`
}

// Rate works the rate out from the counter of each workload's complete runs.
func (c Cluster) Rate(completeRuns func(workload string) int) Rate {
	rate := Rate{Luck: 1}
	workloads := c.Workings.Counts.Workloads
	for _, workload := range slices.Sorted(maps.Keys(workloads)) {
		tally, total := workloads[workload], completeRuns(workload)
		runs, clean := total-tally.First+tally.Incomplete, total-tally.Last
		rate.Reports, rate.Runs = rate.Reports+tally.Reports, rate.Runs+runs
		rate.CleanBefore, rate.CleanSince = rate.CleanBefore+tally.First, rate.CleanSince+clean
		// The clean runs count in the rate too. Without them one report would be a rate of 100%,
		// and the next clean run a proof.
		rate.Luck *= math.Pow(1-float64(tally.Reports)/float64(max(runs, 1)), float64(clean))
	}
	return rate
}
