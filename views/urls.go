package views

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// logLeadIn is how many lines are shown above a report that lies beyond the log's first page.
const logLeadIn = 50

// ClustersURL is the address of a project's cluster list.
func ClustersURL(project string) string { return "/clusters" + projectQuery(project) }

func runsURL(project string, result triage.Result) string {
	if result != "" {
		return "/runs" + projectQuery(project) + "&result=" + string(result)
	}
	return "/runs" + projectQuery(project)
}

// projectQuery keeps the slash of OWNER/REPO readable, which a query allows.
func projectQuery(project string) string {
	return "?project=" + strings.ReplaceAll(url.QueryEscape(project), "%2F", "/")
}

// LogView is a view of one log of a run.
type LogView struct {
	Run triage.ID
	// Log is an index into the run's logs.
	Log int
	// Start is the first line shown. When it is 0, FirstLine chooses one.
	Start  int
	Marked parsers.LineRange
}

// FirstLine returns the first line shown, which brings the marked lines into view unless Start is set.
func (p LogView) FirstLine() int {
	switch {
	case p.Start > 0:
		return p.Start
	case max(p.Marked.Start, p.Marked.End) <= logPageLines:
		return 1
	}
	return max(1, p.Marked.Start-logLeadIn)
}

func (p LogView) startingAt(line int) LogView {
	p.Start = max(1, line)
	return p
}

func (p LogView) marks(line int) bool {
	return line == p.Marked.Start || line > p.Marked.Start && line <= p.Marked.End
}

func (p LogView) url() string {
	address := url.URL{Path: triage.Run{ID: p.Run}.Path() + "/log"}
	query := url.Values{}
	for name, n := range map[string]int{"file": p.Log, "start": p.Start, "from": p.Marked.Start, "to": p.Marked.End} {
		if n > 0 {
			query.Set(name, strconv.Itoa(n))
		}
	}
	address.RawQuery = query.Encode()
	if p.Start == 0 && p.Marked.Start > 0 {
		address.Fragment = lineAnchor(p.Marked.Start)
	}
	return address.String()
}

func lineAnchor(line int) string { return "L" + strconv.Itoa(line) }

func linesLabel(lines parsers.LineRange) string {
	if lines.End <= lines.Start {
		return "line " + grouped(lines.Start)
	}
	return "lines " + grouped(lines.Start) + "–" + grouped(lines.End)
}

func runAPIURL(run triage.ID) string { return "/api/v1/runs/" + run.String() }

func rawLogURL(place LogView) string {
	return runAPIURL(place.Run) + "/log?file=" + strconv.Itoa(place.Log)
}
