package servicetest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Hash makes the hash of commit n.
func Hash(n int) string { return strings.Repeat(fmt.Sprintf("%04x", n), 10) }

// At is a job of the default branch on the first of a line of commits, each the child of the next.
// The last one's parents are unknown.
func At(line []int, races ...string) Job {
	ancestry := triage.Ancestry{}
	for i, commit := range line[:len(line)-1] {
		ancestry[Hash(commit)] = []string{Hash(line[i+1])}
	}
	return Job{
		Origin: triage.Origin{Commit: Hash(line[0]), Branch: "main"}, Races: races,
		Record: map[string]any{"repository": triage.RepositoryFacts{Ancestry: ancestry}},
	}
}

// InPull moves a job to a pull request.
func (j Job) InPull(pr int, trust triage.Trust) Job {
	j.PR, j.Branch, j.Trust = pr, "topic", trust
	return j
}

// RaceAt is a report of a race at one line.
func RaceAt(function string, line int) string {
	return strings.Replace(testenv.RaceLog(function), "ring.go:41", fmt.Sprint("ring.go:", line), 1)
}

// FunctionOf gives the short name of a frame's function.
func FunctionOf(frame parsers.Frame) string {
	return frame.Function[strings.LastIndex(frame.Function, ".")+1:]
}

// RandomReport is one of a few races, from one of a few tests, lines and callers. A cut one is a worse sample.
func RandomReport(random *rand.Rand) string {
	report, _, _ := strings.Cut(RaceAt(fmt.Sprint("Push", random.IntN(4)), 41+random.IntN(3)), "Found")
	caller := fmt.Sprintf("+0x44\n  example.com/shop/queue.Drain%d()\n      /build/shop/queue/ring.go:9 +0x1\n", random.IntN(3))
	if report = strings.Replace(report, "+0x44\n", caller, 1); random.IntN(3) == 0 {
		report, _, _ = strings.Cut(report, "Goroutine 7 (finished)")
	}
	return strings.ReplaceAll("=== RUN   TestPush\n"+report, "TestPush", fmt.Sprint("TestPush", random.IntN(3)))
}

// OnMain is an attempt of the job "race" on the default branch.
func OnMain(commit string, attempt int) triage.Origin {
	return triage.Origin{Commit: commit, Branch: "main", Job: "race", Attempt: attempt}
}

// InPR is a job of a pull request, whose branch has the default one's name.
func InPR(commit, job string) triage.Origin {
	return triage.Origin{Commit: commit, Branch: "main", PR: 9, Job: job}
}

// TwoJobs is a policy that requires two jobs.
const TwoJobs = "required_jobs:\n  race:\n  tsan:\n    paths: ['native/**']\n"
