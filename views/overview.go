package views

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

const (
	columnsHeight = 170
	columnsBottom = columnsHeight - 22
	columnsTop    = 16
)

func overviewURL(project string) string { return "/overview" + projectQuery(project) }

// countedURL lists what the overview counts, which leaves out the races that only pull requests have shown.
func countedURL(project string, filter triage.Filter) string {
	filter.PullRequestOnly = new(false)
	return inboxURL(project, filter)
}

// column is one bar of a chart by week, with its figure above it.
type column struct {
	x, width, height int
	label, class     string
}

func (c column) y() int { return columnsBottom - c.height }

// weekChart draws one or two measures of each week. The second is hollow, so that colour is not needed.
type weekChart struct {
	weeks   []triage.Week
	series  [][]int
	unit    string
	summary string
}

func flowChart(weeks []triage.Week) weekChart {
	chart := weekChart{weeks: weeks, series: make([][]int, 2)}
	for _, week := range weeks {
		chart.series[0], chart.series[1] = append(chart.series[0], week.Opened), append(chart.series[1], week.Fixed)
	}
	chart.summary = fmt.Sprint("Week by week, opened ", chart.series[0], " and fixed ", chart.series[1])
	return chart
}

func incompleteChart(weeks []triage.Week) weekChart {
	chart := weekChart{weeks: weeks, series: make([][]int, 1), unit: "%"}
	for _, week := range weeks {
		chart.series[0] = append(chart.series[0], percent(week.Incomplete, week.Runs))
	}
	chart.summary = fmt.Sprint("Per cent of runs that were incomplete, week by week: ", chart.series[0])
	return chart
}

// percent never rounds a part down to nothing.
func percent(part, whole int) int {
	if part == 0 {
		return 0
	}
	return max(1, (200*part+whole)/(2*whole))
}

func (c weekChart) step() int { return chartWidth / len(c.weeks) }

func (c weekChart) middle(week int) int { return week*c.step() + c.step()/2 }

func (c weekChart) columns() []column {
	highest := 1
	for _, values := range c.series {
		for _, value := range values {
			highest = max(highest, value)
		}
	}
	var columns []column
	width := c.step() * 3 / 4 / len(c.series)
	for n, values := range c.series {
		for week, value := range values {
			if value > 0 {
				columns = append(columns, column{
					x: c.middle(week) - width*len(c.series)/2 + n*width + 1, width: width - 2,
					height: max(2, value*(columnsBottom-columnsTop)/highest),
					label:  fmt.Sprint(value, c.unit), class: []string{"solid", "hollow"}[n],
				})
			}
		}
	}
	return columns
}

func weekTotal(weeks []triage.Week) (total triage.Week) {
	for _, week := range weeks {
		total.Opened += week.Opened
		total.Fixed += week.Fixed
		total.Runs += week.Runs
		total.Incomplete += week.Incomplete
	}
	return total
}

func unfixed(overview triage.Overview) (n int) {
	for _, age := range overview.Ages {
		n += age.Count
	}
	return n
}

// ranking is a list of counts, each with a bar.
type ranking struct {
	title, note, empty string
	counts             []triage.Count
	code               bool
	// link gives the address for a name, if there is one.
	link func(name string) string
}

func (r ranking) share(count triage.Count) string {
	highest := 1
	for _, other := range r.counts {
		highest = max(highest, other.Count)
	}
	return fmt.Sprint(percent(count.Count, highest), "%")
}

func clusterRankings(project string, overview triage.Overview) []ranking {
	const note, empty = "clusters not fixed", "Every cluster is fixed."
	return []ranking{
		{title: "Age", note: note, counts: overview.Ages},
		{title: "Hottest files", note: "occurrences of clusters not fixed", empty: empty, counts: overview.Files, code: true, link: func(file string) string {
			return countedURL(project, triage.Filter{State: triage.NotFixed, Search: file})
		}},
		{title: "Load by owner", note: note, empty: empty, counts: overview.Owners, link: func(owner string) string {
			return countedURL(project, triage.Filter{State: triage.NotFixed, Owner: ownerOrNone(owner)})
		}},
	}
}

func ownerOrNone(owner string) string {
	if strings.TrimSpace(owner) == "" {
		return triage.NoOwner
	}
	return owner
}
