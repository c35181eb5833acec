package loom

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
)

const (
	excusesFile = "excuses"
	// statusFailed is what Rust's test harness exits with when it has run all its tests, and some failed.
	statusFailed = 101
)

func saveExcuses(job *probe.Job) error {
	if len(job.Rules) == 0 {
		return nil
	}
	data, err := json.Marshal(job.Excuses())
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(job.Scratch, excusesFile), data, 0o600)
}

// isExcused reports whether the binary ran to its end, and an excused conflict explains each test that failed.
func (c *invocation) isExcused(ended process.Relayed, output string) bool {
	if ended.Status != statusFailed || ended.Interrupted || len(c.Output.Failed) == 0 || slices.Contains(c.Args, "--fail-fast") {
		return false
	}
	var excuses probe.Excuses
	if data, err := os.ReadFile(filepath.Join(filepath.Dir(output), excusesFile)); err != nil || json.Unmarshal(data, &excuses) != nil {
		return false
	}
	conflicts, summary, whole := readCopy(output)
	// The tests that failed beside an abort are judged when they run again.
	if c.Aborted != nil {
		return whole && excuses.Cover(conflicts)
	}
	unexplained := slices.ContainsFunc(c.Output.Failed, func(name string) bool {
		return !slices.ContainsFunc(summary.Tests.Failed, func(test parsers.FailedTest) bool { return test.Name == name && test.Explained })
	})
	return whole && len(summary.Problems) == 0 && !unexplained && excuses.Cover(conflicts)
}

// readCopy parses a binary's output, and reports whether that was all of it.
func readCopy(output string) (conflicts []parsers.Conflict, summary parsers.Summary, whole bool) {
	file, err := os.Open(output)
	if err != nil {
		return nil, summary, false
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || info.Size() >= longestCopy {
		return nil, summary, false
	}
	conflicts, summary, err = parsers.Parse(file)
	return conflicts, summary, err == nil
}
