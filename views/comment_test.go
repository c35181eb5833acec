package views

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	commentHead  = "1111111111111111111111111111111111111111"
	commentMerge = "2222222222222222222222222222222222222222"
)

func reportedRun(job string, verdict triage.Verdict) ReportedRun {
	return ReportedRun{
		Run:     triage.Run{Origin: triage.Origin{Commit: commentHead, Job: job, RunID: "7"}, Result: verdict.Result, Reasons: verdict.Reasons},
		Verdict: verdict, URL: "https://races.example.com/runs/1",
	}
}

func reportOf(runs ...ReportedRun) Report {
	var plain []triage.Run
	for _, run := range runs {
		plain = append(plain, run.Run)
	}
	return Report{
		Verdict: triage.DecideCommit(triage.CommitEvidence{Commit: commentHead, Runs: plain, Required: []string{"tsan"}}), Runs: runs,
		RepositoryURL: "https://github.example.com/acme/shop", URL: "https://races.example.com/commit",
	}
}

// commentHTML renders Markdown in GitHub's dialect, raw HTML included.
func commentHTML(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCommentHoldsEachPartInOrder(t *testing.T) {
	run := reportedRun("race", packetVerdict(""))
	run.Run.TestedCommit, run.Verdict.Record.Schedules = commentMerge, nil
	run.Verdict.Record.AccessLines = []triage.AccessLine{{Path: "queue/ring.go", Line: 41, Changed: true}, {Path: "queue/ring.go", Line: 60}}
	whole := Comment(reportOf(run))
	rest := whole
	for _, part := range []string{
		"racedesk: failed", "tested as the merge [`2222222`]", "Scope: go-race on `./queue`", "1 conflict: 1 new in this change", "**New in this change**",
		"Write by goroutine 8 at [`queue/ring.go:41`](https://github.example.com/acme/shop/blob/" + commentMerge + "/queue/ring.go#L41) (**this change touches",
		"ring.go#L60)\n", "<details>", "queue.Push at queue/ring.go:41", "</details>", "racedesk run --lcov a.info -- go test",
		"### Missing evidence", "**job-missing:**", "**not-instrumented:**", "### Changed lines that never ran", "3, 7-9 (4 of 5 changed lines)",
		"### Suppressions", "Owner: `@acme/payments`", "Remove when: the ring has a lock", "The suppression `race:Reset`", "coverage weakened",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, whole)
		}
	}
}

func TestCommentJoinsJobsInAnyOrderAndKeepsTheEarlierFailure(t *testing.T) {
	linux, mac := reportedRun("linux", packetVerdict("")), reportedRun("mac", packetVerdict(""))
	repaired := reportedRun("tsan", triage.Verdict{Result: triage.Passed, Scope: "tsan on ctest"})
	before := reportedRun("tsan", packetVerdict(""))
	before.Run.Commit = commentMerge
	one, other := reportOf(linux, repaired, mac), reportOf(repaired, mac, linux)
	one.Earlier, other.Earlier = []ReportedRun{before}, []ReportedRun{before}
	text := Comment(one)
	if text != Comment(other) || strings.Count(text, "<details>") != 1 || !strings.Contains(text, "Reported by `linux`, `mac`") {
		t.Errorf("want one conflict of two jobs, whatever their order:\n%s", text)
	}
	if !regexp.MustCompile("tsan on ctest.\n  - Earlier, .*failed.* at \\[`2222222`.*: data race at `queue/ring.go:41`").MatchString(text) {
		t.Errorf("the failing record is not beside the passing one:\n%s", text)
	}
}

func TestOnlyALineThatIsKnownToChangeIsMarked(t *testing.T) {
	site := triage.Site{Path: "a.go", Frame: parsers.Frame{Line: 4}}
	for _, c := range []struct {
		change *Change
		tested string
		want   bool
	}{
		{nil, "", false},
		{&Change{Files: map[string][]int{"a.go": nil}}, "", false},
		{&Change{Files: map[string][]int{"a.go": {4}}}, commentMerge, false},
		{&Change{Files: map[string][]int{"a.go": {4}}}, "", true},
		{&Change{Files: map[string][]int{"a.go": {5}}}, "", false},
	} {
		run := reportedRun("race", triage.Verdict{})
		run.Run.TestedCommit = c.tested
		if got := (Report{Change: c.change}).touches(run, site); got != c.want {
			t.Errorf("%+v, tested %q: got %t", c.change, c.tested, got)
		}
	}
}

func manyConflicts(n int, extra string) triage.Verdict {
	verdict := packetVerdict(extra)
	for i := range n - 1 {
		finding := verdict.Findings[1]
		finding.Fingerprint = fmt.Sprint("v1-", i)
		verdict.Findings = append(verdict.Findings, finding)
	}
	return verdict
}

func TestFiveHundredConflictsFitAndAreAllCounted(t *testing.T) {
	for name, c := range map[string]struct {
		jobs  int
		extra string
	}{"short names": {1, ""}, "wide names in many jobs": {30, strings.Repeat("é`界", 150)}} {
		var runs []ReportedRun
		for i := range c.jobs {
			runs = append(runs, reportedRun(fmt.Sprint("job", i), manyConflicts(500, c.extra)))
		}
		check := Check(reportOf(runs...))
		text := check.Summary
		if len(text) > commentBytes || !utf8.ValidString(text) || !strings.Contains(commentHTML(t, text), "<h3>Suppressions</h3>") {
			t.Fatalf("%s: %d bytes, or a part is cut:\n%s", name, len(text), text)
		}
		_, conflicts, _ := strings.Cut(text, "### 500 conflicts")
		conflicts, _, _ = strings.Cut(conflicts, "### Missing evidence")
		var left int
		_, _ = fmt.Sscanf(conflicts[strings.LastIndex(conflicts, "- **"):], "- **%d more left out", &left)
		full, brief := strings.Count(conflicts, "\n#### "), strings.Count(conflicts, "\n- data race at")
		if full == 0 || left == 0 || full+brief+left != 500 || !strings.Contains(conflicts, "(https://races.example.com/commit)") {
			t.Errorf("%s: %d in full, %d in a line and %d left out", name, full, brief, left)
		}
		if len(check.Annotations) != maxAnnotations || utf8.RuneCountInString(check.Annotations[0].Title) > 255 || len(check.Title) > 140 {
			t.Errorf("%s: %d annotations, and the title %q", name, len(check.Annotations), check.Title)
		}
	}
}

func TestLogTextStaysTextInAComment(t *testing.T) {
	const hostile = " @evil ` [evil](x) </details><evil> <!--evil ```\n```\n# @evil\n::error::evil ##[evil] www.evil.example evil/evil#1 ) \x1b[2J\\"
	run := reportedRun(hostile, packetVerdict(hostile))
	run.URL = "https://races.example.com/) @evil"
	earlier := run
	earlier.Run.Job, earlier.Run.Commit = "@evil", hostile
	report := reportOf(run, reportedRun("other", packetVerdict("")))
	report.Earlier = []ReportedRun{earlier}
	text := Comment(report)
	prose := regexp.MustCompile(`(?s)<code.*?</code>|href="https://github\.example\.com/acme/shop/blob/[^" ]*"`).ReplaceAllString(commentHTML(t, text), "")
	if strings.Contains(prose, "evil") || strings.Contains(prose, "@") || !strings.Contains(prose, "<h3>Warnings</h3>") {
		t.Errorf("outside code:\n%s", prose)
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
			t.Errorf("a runner would obey %q", line)
		}
	}
}

func TestBothAccessLinesAreAnnotatedOnTheHead(t *testing.T) {
	run := reportedRun("race", packetVerdict(""))
	run.Run.TestedCommit = commentMerge
	run.Verdict.Record.AccessLines = []triage.AccessLine{{Path: "queue/ring.go", Line: 41, HeadLine: 38}}
	check := Check(reportOf(run))
	const title = "Data race: queue.Drain and queue.Push"
	want := []Annotation{
		{"queue/ring.go", 38, "failure", title, "Write by goroutine 8 at queue/ring.go:41.\nConflicts with: Read by the main goroutine at queue/ring.go:60.\nNew in this change."},
		{"queue/ring.go", 60, "failure", title, "Read by the main goroutine at queue/ring.go:60.\nConflicts with: Write by goroutine 8 at queue/ring.go:41.\nNew in this change.\n" +
			"Line numbers are those of the test merge 2222222."},
	}
	if !slices.Equal(check.Annotations, want) || check.Title != "Failed with 1 conflict: 1 new in this change" {
		t.Errorf("got %q and %+v", check.Title, check.Annotations)
	}
}

func TestAFindingThatOnlyTheServerKnowsIsShown(t *testing.T) {
	run := reportedRun("race", triage.Verdict{Result: triage.Passed})
	run.Run.Result, run.Run.Reasons = triage.Failed, []triage.Reason{{Code: triage.CodeFinding, Message: "data race in the first attempt"}}
	if text := Comment(reportOf(run)); !strings.Contains(text, "racedesk: failed") || !strings.Contains(text, "data race in the first attempt") {
		t.Error(text)
	}
}
