package serverless

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const (
	markOpening, markClosing = "<!-- racedesk state ", " -->"
	// markBytes is the room that the longest comment leaves.
	markBytes = 5_500
	// A comment shows three reasons of an earlier failure, and says if there are more.
	keptMessages, messageBytes = 4, 300
)

// mark is the hidden first line of the comment. It spares requests, and no verdict rests on it.
type mark struct {
	// Checks are the check runs of Commit that the comment shows.
	Commit string  `json:"commit"`
	Checks []int64 `json:"checks"`
	// Failed has each job's latest failure in the pull request, which a force-push would lose otherwise.
	Failed []failure `json:"failed"`
}

type failure struct {
	Job      string   `json:"job"`
	Commit   string   `json:"commit"`
	URL      string   `json:"url"`
	Messages []string `json:"messages"`
}

func markOf(listed github.CommitChecks) mark {
	m := mark{Commit: listed.Commit}
	for _, check := range listed.Jobs {
		m.Checks = append(m.Checks, check.ID)
	}
	return m
}

// readMark gives the zero mark for a comment that has none, or a damaged one.
func readMark(comment string) (m mark) {
	data, _, _ := strings.Cut(strings.TrimPrefix(comment, markOpening), markClosing)
	if unpack(data, &m) != nil {
		return mark{}
	}
	return m
}

// text halves its lists until the mark fits. A job whose check is left out only writes once more.
func (m mark) text() string {
	for {
		data, _ := pack(m)
		switch {
		case len(data) <= markBytes:
			return markOpening + data + markClosing + "\n\n"
		case len(m.Checks) > maxRounds || len(m.Failed) == 0:
			m.Checks = m.Checks[:len(m.Checks)/2]
		default:
			m.Failed = m.Failed[:len(m.Failed)/2]
		}
	}
}

func (m mark) covers(other mark) bool {
	return m.Commit == other.Commit && !slices.ContainsFunc(other.Checks, func(id int64) bool { return !slices.Contains(m.Checks, id) })
}

// latestFailures takes runs that have the newest first.
func latestFailures(runs []views.ReportedRun) (failures []failure) {
	for _, run := range runs {
		if run.Run.Result != triage.Failed || slices.ContainsFunc(failures, func(f failure) bool { return f.Job == run.Run.Job }) {
			continue
		}
		failed := failure{Job: run.Run.Job, Commit: run.Run.Commit, URL: run.URL}
		for _, reason := range run.Run.Reasons[:min(len(run.Run.Reasons), keptMessages)] {
			failed.Messages = append(failed.Messages, printable.Truncate(reason.Message, messageBytes))
		}
		failures = append(failures, failed)
	}
	return failures
}

func (f failure) reported() views.ReportedRun {
	run := triage.Run{Origin: triage.Origin{Job: f.Job, Commit: f.Commit}, Result: triage.Failed}
	for _, message := range f.Messages {
		run.Reasons = append(run.Reasons, triage.Reason{Message: message})
	}
	return views.ReportedRun{Run: run, URL: f.URL}
}
