package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// change makes a repository whose head is one commit after the base that it returns.
func change(t *testing.T, before, after map[string]string) (repo testenv.Repo, base string) {
	t.Helper()
	repo = testenv.NewRepo(t, before)
	base = repo.Git(t, "rev-parse", "HEAD")
	repo.Commit(t, after)
	return repo, base
}

func TestTheBasesPolicyJudgesAChange(t *testing.T) {
	const strict, loose, invalid = "max_suppression_days: 7", "max_suppression_days: 90", "no_such_key: 1"
	for name, test := range map[string]struct {
		base    string
		head    map[string]string
		days    int
		blocked bool
	}{
		"loosened":              {strict, map[string]string{policy.FileName: loose}, 7, false},
		"fixed alone":           {invalid, map[string]string{policy.FileName: loose}, 90, false},
		"fixed along with code": {invalid, map[string]string{policy.FileName: loose, "a.go": "package a"}, 90, true},
	} {
		repo, base := change(t, map[string]string{policy.FileName: test.base}, test.head)
		verdict, _ := runScript(t, repo.Dir, "true", Options{DetectedBase: base})
		if record := verdict.Record; record.MaxSuppressionDays != test.days || len(record.Missing) > 0 != test.blocked {
			t.Errorf("%s: %d days, missing %v", name, record.MaxSuppressionDays, record.Missing)
		}
	}
}

func TestAnUnreadableBaseBlocksAPullRequest(t *testing.T) {
	repo := testenv.NewRepo(t, nil)
	verdict, _ := runScript(t, repo.Dir, "true", Options{DetectedBase: "origin/main"})
	if missing := verdict.Record.Missing; len(missing) != 1 || !strings.Contains(missing[0].Remedy, "git remote add origin") {
		t.Errorf("in CI: %v", missing)
	}
	if verdict, _ = runScript(t, repo.Dir, "true", Options{}); len(verdict.Record.Missing) > 0 {
		t.Errorf("outside CI: %v", verdict.Record.Missing)
	}
}

func TestAnUntrustedRunMustContainItsCommit(t *testing.T) {
	repo, base := change(t, nil, nil)
	for commit, mismatch := range map[string]bool{base: false, strings.Repeat("ab", 20): true} {
		verdict, _ := runScript(t, repo.Dir, "true", Options{DetectedBase: base, Origin: triage.Origin{Commit: commit, Trust: triage.Fork}})
		if hasReason(verdict, triage.CodeRecordMismatch) != mismatch {
			t.Errorf("commit %s: %v", commit, verdict.Reasons)
		}
	}
}

func TestOnlyNewAndAlteredRulesAreFlagged(t *testing.T) {
	repo, base := change(t,
		map[string]string{"rules.supp": "race:Old\n\n# reason: a\nrace:Altered\n"},
		map[string]string{"rules.supp": "race:New\n\nrace:Old\n\n# reason: b\nrace:Altered\n"})
	verdict, _ := runScript(t, repo.Dir, "true", Options{DetectedBase: base, Suppressions: "rules.supp"})
	if added := verdict.Record.AddedRules; !slices.Equal(added, []string{"race:New", "race:Altered"}) {
		t.Errorf("added %q", added)
	}
}

func TestTheBaselineRepeatsACommandThatStartsNoKnownProgram(t *testing.T) {
	for script, want := range map[string]triage.Novelty{racyScript: triage.PreExisting, "exit 1": triage.UnknownNovelty} {
		repo, base := change(t, map[string]string{"job.sh": script}, map[string]string{"job.sh": racyScript + " # edited"})
		verdict, _ := runScript(t, repo.Dir, ". ./job.sh", Options{DetectedBase: base, Baseline: true})
		if got := verdict.Findings[0]; got.Baseline != want || verdict.Baseline.Commit != base || verdict.Baseline.Comparable != (want == triage.PreExisting) {
			t.Errorf("%s: %s, since %s; baseline %+v", script, got.Baseline, got.Grounds, verdict.Baseline)
		}
	}
}

func TestRebasePaths(t *testing.T) {
	for word, want := range map[string]string{
		"/src/shop":                    "/tmp/$1",
		"--dir=/src/shop/build":        "--dir=/tmp/$1/build",
		"cd '/src/shop'; make":         "cd '/tmp/$1'; make",
		"/src/shopping /mnt/src/shop/": "/src/shopping /mnt/src/shop/",
	} {
		if got := rebasePaths([]string{word}, "/src/shop", "/tmp/$1")[0]; got != want {
			t.Errorf("%q became %q, want %q", word, got, want)
		}
	}
}
