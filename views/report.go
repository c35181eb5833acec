package views

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// Report is what a pull request is told about its head commit.
type Report struct {
	Verdict triage.CommitVerdict
	// Runs are those that count towards the verdict.
	Runs []ReportedRun
	// Earlier holds failed runs that no longer count, newest first. Only their Run and URL are read.
	Earlier []ReportedRun
	// RepositoryURL is the repository's page, such as https://github.com/acme/shop. Without it no line is linked.
	RepositoryURL string
	// URL is a page with all that the report leaves out.
	URL string
	// Change is nil when the code host was not asked.
	Change *Change
}

// ReportedRun is a run with its verdict, and the address of its evidence.
type ReportedRun struct {
	Run     triage.Run
	Verdict triage.Verdict
	URL     string
}

// Change is a pull request's diff, as the code host lists it.
type Change struct {
	// Files maps each changed file to the lines that the head commit adds or edits. Nil lines are unknown.
	Files map[string][]int
}

func (r ReportedRun) name() string {
	return mdCode(cmp.Or(r.Run.Job, r.Run.Detector, "unnamed job"))
}

// tested is the commit whose line numbers the run's log has.
func (r ReportedRun) tested() string { return cmp.Or(r.Run.TestedCommit, r.Run.Commit) }

func (r ReportedRun) accessLine(site triage.Site) (triage.AccessLine, bool) {
	if record := r.Verdict.Record; record != nil {
		for _, line := range record.AccessLines {
			if line.Path == site.Path && line.Line == site.Frame.Line {
				return line, true
			}
		}
	}
	return triage.AccessLine{}, false
}

// reportedFinding is a finding that blocks, as the first of the runs that have it reported it.
type reportedFinding struct {
	triage.Finding
	runs []ReportedRun
}

func (f reportedFinding) sites() []triage.Site { return f.runs[0].Verdict.Checkout.Sites(f.Conflict) }

// blocking lists each conflict that no rule excuses once, with the new ones first.
func (r Report) blocking() []reportedFinding {
	var findings []reportedFinding
	index := map[string]int{}
	for _, run := range r.Runs {
		for _, finding := range run.Verdict.Findings {
			if finding.Excused() {
				continue
			}
			i, seen := index[finding.Fingerprint]
			if !seen || finding.Fingerprint == "" {
				index[finding.Fingerprint] = len(findings)
				findings = append(findings, reportedFinding{finding, []ReportedRun{run}})
				continue
			}
			findings[i].runs = append(findings[i].runs, run)
			// One job that saw it on the base is enough to show that the change did not bring it.
			if findings[i].Baseline == triage.UnknownNovelty || finding.Baseline == triage.PreExisting {
				findings[i].Baseline, findings[i].Grounds = finding.Baseline, cmp.Or(finding.Grounds, findings[i].Grounds)
			}
		}
	}
	rank := map[triage.Novelty]int{triage.NewInChange: -1, triage.PreExisting: 1}
	slices.SortStableFunc(findings, func(a, b reportedFinding) int { return rank[a.Baseline] - rank[b.Baseline] })
	return findings
}

// inOrder sorts the runs, so that the text does not depend on the order in which they arrived.
func (r Report) inOrder() Report {
	rank := map[triage.Result]int{triage.Failed: -1, triage.Passed: 1}
	r.Runs = slices.SortedStableFunc(slices.Values(r.Runs), func(a, b ReportedRun) int {
		return cmp.Or(rank[a.Run.Result]-rank[b.Run.Result], strings.Compare(a.Run.Job, b.Run.Job), a.Run.Attempt-b.Run.Attempt)
	})
	return r
}

// touches reports whether the change is known to touch a site. That it does not is never said: a
// change can bring a race from any distance, as by removing a lock in a caller.
func (r Report) touches(run ReportedRun, site triage.Site) bool {
	if line, known := run.accessLine(site); known {
		return line.Changed
	}
	return r.Change != nil && run.tested() == run.Run.Commit && slices.Contains(r.Change.Files[site.Path], site.Frame.Line)
}

func (r Report) commitLink(commit string) string {
	if r.RepositoryURL == "" || !triage.IsCommitHash(commit) {
		return mdCode(abbreviatedCommit(commit))
	}
	return mdLink(mdCode(abbreviatedCommit(commit)), r.RepositoryURL+"/commit/"+commit)
}

// lineLink links text to a line of the commit that the run tested.
func (r Report) lineLink(text string, run ReportedRun, path string, line int) string {
	segments := strings.Split(path, "/")
	if r.RepositoryURL == "" || path == "" || slices.Contains(segments, "..") || !triage.IsCommitHash(run.tested()) {
		return text
	}
	address := r.RepositoryURL + "/blob/" + run.tested() + "/" + strings.Join(mdEach(segments, url.PathEscape), "/")
	if line > 0 {
		address += "#L" + strconv.Itoa(line)
	}
	return mdLink(text, address)
}

var mdAddress = lazyregexp.New(`^https?://[\w.~:/?#@!$&'+,;=%\[\]-]+$`)

// mdLink links text that is Markdown already. It leaves out an address that could end the link early.
func mdLink(text, address string) string {
	if len(address) > mdMaxValue || !mdAddress.MatchString(address) || strings.Contains(address, "##") {
		return text
	}
	return "[" + text + "](" + address + ")"
}
