package demo

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/triage"
)

const policy = `required_jobs:
  go-race: {paths: ["**/*.go"]}
  tsan: {paths: ["*.cpp"]}
  loom: {paths: ["**/*.rs"]}
`

const codeowners = `/cart/ @acme/storefront
/search/ @acme/storefront
/wishlist/ @acme/storefront
/checkout/ @acme/payments
/gateway/ @acme/payments
/pricing/ @acme/payments
/coupons/ @acme/payments
/inventory/ @acme/warehouse
/shipping/ @acme/warehouse
/session/ @acme/platform
/metrics/ @acme/platform
/flags/ @acme/platform
*.cpp @acme/ledger
`

// races says when each defect is on main, and how often a run then shows it. The first day always does.
var races = []struct {
	name        string
	from, until int
	share       float64
}{
	{"inventory", 56, 41, .6}, {"inventory", 3, 0, 1}, {"session", 56, 23, .5}, {"metrics", 56, 0, .35},
	{"pricing", 54, 0, .15}, {"search", 52, 44, .5}, {"gateway", 49, 0, .2}, {"flags", 45, 0, .15},
	{"coupons", 42, 34, .5}, {"shipping", 37, 37, 1}, {"cart", 30, 0, .3}, {"mailer", 18, 0, .2},
	{"checkout", 12, 0, .7}, {"reviews", 1, 0, 1},
	{"cpp", 28, 0, .7}, {"loom", 8, 0, 1},
}

// mishaps are the days on which a job of main left another recording than it should.
var mishaps = map[int]struct{ job, recording string }{
	47: {"go-race", "go-plain"}, 46: {"go-race", "go-plain"}, 36: {"tsan", "cpp-broken"}, 26: {"go-race", "go-timeout"},
	19: {"go-race", "go-timeout"}, 16: {"tsan", "cpp-broken"}, 6: {"go-race", "go-timeout"},
}

// push is one commit with what its jobs show.
type push struct {
	daysAgo int
	pr      int
	branch  string
	// racing names the defects that show.
	racing []string
	jobs   []string
	// silent names a job that is required and never reports.
	silent string
	// recording, if any, is that of the job go-race.
	recording string
}

var pulls = []push{
	{daysAgo: 43, pr: 188, branch: "gift-cards", racing: []string{"inventory"}},
	{daysAgo: 42, pr: 188, branch: "gift-cards"},
	{daysAgo: 24, pr: 197, branch: "saved-carts", racing: []string{"cart"}},
	{daysAgo: 10, pr: 204, branch: "partial-refunds", racing: []string{"checkout"}},
	{daysAgo: 7, pr: 207, branch: "new-tax-rules", racing: []string{"checkout", "metrics"}},
	{daysAgo: 5, pr: 209, branch: "faster-checkout", racing: []string{"checkout"}},
	{daysAgo: 2, pr: 211, branch: "lock-the-cart", recording: "go-change"},
	{daysAgo: 1, pr: 212, branch: "shared-wishlists", racing: []string{"wishlist", "inventory"}},
	{daysAgo: 0, pr: 212, branch: "shared-wishlists", racing: []string{"wishlist", "metrics"}, jobs: []string{"tsan"}, silent: "loom"},
}

var changedFor = map[string]string{"go-race": "cart/cart.go", "tsan": "account.cpp", "loom": "src/lib.rs"}

func (s *shop) pushToMain() error {
	var p push
	for _, race := range races {
		if s.daysAgo <= race.from && s.daysAgo >= race.until && (s.chance.Float64() < race.share || s.daysAgo == race.from) {
			p.racing = append(p.racing, race.name)
		}
	}
	if p.branch = "main"; s.daysAgo%4 == 0 {
		p.jobs = []string{"tsan", "loom"}
	}
	commit, err := s.push(p)
	s.head, s.parent = commit, s.head
	return err
}

func (s *shop) pushToPulls() (err error) {
	for _, p := range pulls {
		if p.daysAgo == s.daysAgo {
			_, failure := s.push(p)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func commitHash(number int) string { return digest(fmt.Append(nil, "commit ", number))[:40] }

// push makes a commit on top of main, and uploads the run of go-race and of each other job.
func (s *shop) push(p push) (commit string, err error) {
	s.commits++
	commit = commitHash(s.commits)
	ancestry := triage.Ancestry{commit: {}}
	if s.head != "" {
		ancestry[commit] = []string{s.head}
	}
	jobs := append([]string{"go-race"}, p.jobs...)
	var changed []string
	for _, job := range append(slices.Clip(jobs), p.silent) {
		if path, known := changedFor[job]; known {
			changed = append(changed, path)
		}
	}
	for _, job := range jobs {
		run, err := s.recordingOf(p, job)
		if err != nil {
			return commit, err
		}
		s.now = s.now.Add(11 * time.Minute)
		record := &run.record
		record.RunID, record.Commit, record.Branch, record.PR, record.Job = fmt.Sprint("ci-", 7000+s.commits), commit, p.branch, p.pr, job
		record.StartedAt, record.ChangedPaths = s.now.Add(-time.Minute), changed
		if p.pr != 0 {
			record.BaseCommit = s.head
		}
		if record.Repository == nil {
			record.Repository = &triage.RepositoryFacts{}
		}
		record.Repository.Ancestry, record.Repository.Codeowners = ancestry, new(codeowners)
		body, err := run.archive()
		if err == nil {
			_, _, err = s.pipeline.Ingest(s.ctx, ingest.Upload{Project: projectName, Body: body})
		}
		if err != nil {
			return commit, err
		}
	}
	return commit, nil
}

func (s *shop) recordingOf(p push, job string) (recording, error) {
	if mishap := mishaps[s.daysAgo]; mishap.job == job && p.pr == 0 {
		return readRecording(mishap.recording)
	}
	example, native := map[string]string{"tsan": "cpp", "loom": "loom"}[job]
	switch {
	case !native && p.recording != "":
		return readRecording(p.recording)
	case !native:
		return goRecording(slices.DeleteFunc(slices.Clone(p.racing), func(name string) bool { return name == "cpp" || name == "loom" }))
	case slices.Contains(p.racing, example):
		return readRecording(example + "-racy")
	}
	return readRecording(example + "-clean")
}
