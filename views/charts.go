package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/suppressions"
)

// The charts are SVG with attributes alone, because the pages' security policy allows no inline style.
const (
	hitWeeks   = 12
	barStep    = 9
	barsHeight = 24

	chartWidth, chartHeight = 480, 132
	plotLeft, plotRight     = 36, chartWidth - 8
	plotTop, plotBottom     = 10, chartHeight - 22
)

// barsPath draws one bar for each value. A zero is a low stub, so that the weeks can be counted.
// The scale goes up to at least top.
func barsPath(values []int, top int) string {
	var path strings.Builder
	highest := max(top, slices.Max(values))
	for i, value := range values {
		height := 1
		if value > 0 {
			height = max(4, value*barsHeight/highest)
		}
		fmt.Fprintf(&path, "M%d %dv-%dh%dv%dz", i*barStep, barsHeight, height, barStep-2, height)
	}
	return path.String()
}

// lineChart is one measure of the trend, from zero up.
type lineChart struct {
	title      string
	values     []int
	start, end string
}

func trendCharts(trend []suppressions.TrendPoint) []lineChart {
	start := trend[0].At.Format("2 Jan")
	rules, age := lineChart{title: "Rules", start: start, end: "today"}, lineChart{title: "Median age in days", start: start, end: "today"}
	for _, point := range trend {
		rules.values, age.values = append(rules.values, point.Rules), append(age.values, point.MedianAgeDays)
	}
	return []lineChart{rules, age}
}

func (c lineChart) top() int { return max(1, slices.Max(c.values)) }

func (c lineChart) last() int { return c.values[len(c.values)-1] }

func (c lineChart) y(value int) int { return plotBottom - value*(plotBottom-plotTop)/c.top() }

func (c lineChart) points() string {
	points := make([]string, len(c.values))
	for i, value := range c.values {
		points[i] = fmt.Sprintf("%d,%d", plotLeft+i*(plotRight-plotLeft)/(len(c.values)-1), c.y(value))
	}
	return strings.Join(points, " ")
}

func (c lineChart) area() string {
	return fmt.Sprintf("%d,%d %s %d,%d", plotLeft, plotBottom, c.points(), plotRight, plotBottom)
}

func viewBox(width, height int) string { return fmt.Sprintf("0 0 %d %d", width, height) }
