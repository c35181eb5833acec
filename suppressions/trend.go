package suppressions

import (
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
)

const (
	trendWeeks = 26
	// trendSpan is how many weeks back TrendSummary looks.
	trendSpan = 4
)

// TrendPoint describes the rules that existed at one moment, drafts and expired ones included.
type TrendPoint struct {
	At            time.Time `json:"at"`
	Rules         int       `json:"rules"`
	MedianAgeDays int       `json:"median_age_days"`
}

// trend gives one point for each week, the last of them now.
func trend(items []Item, now time.Time) []TrendPoint {
	points := make([]TrendPoint, trendWeeks+1)
	for week := range points {
		at := now.AddDate(0, 0, 7*(week-trendWeeks))
		var ages []int
		for i := range items {
			if item := &items[i]; !item.CreatedAt.After(at) && (item.RemovedAt.IsZero() || item.RemovedAt.After(at)) {
				ages = append(ages, int(at.Sub(item.CreatedAt)/day))
			}
		}
		points[week] = TrendPoint{At: at, Rules: len(ages)}
		if slices.Sort(ages); len(ages) > 0 {
			points[week].MedianAgeDays = (ages[(len(ages)-1)/2] + ages[len(ages)/2]) / 2
		}
	}
	return points
}

// TrendSummary says in a sentence whether the rules are getting fewer and younger.
func (a Agenda) TrendSummary() string {
	if len(a.Trend) <= trendSpan {
		return ""
	}
	now, before := a.Trend[len(a.Trend)-1], a.Trend[len(a.Trend)-1-trendSpan]
	return fmt.Sprintf("%s (%s), with a median age of %s (%s), against %d weeks ago.",
		plural.Count(now.Rules, "rule"), direction(now.Rules-before.Rules),
		plural.Count(now.MedianAgeDays, "day"), direction(now.MedianAgeDays-before.MedianAgeDays), trendSpan)
}

func direction(change int) string {
	switch {
	case change > 0:
		return fmt.Sprintf("up %d", change)
	case change < 0:
		return fmt.Sprintf("down %d", -change)
	default:
		return "no change"
	}
}
