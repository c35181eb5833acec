package views

import (
	"fmt"
	"math"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

const (
	cycleSize   = 200
	cycleRadius = 72.0
	lockRadius  = 22.0
	// maxDrawnLocks is how many fit on the circle.
	maxDrawnLocks = 5
)

// cycle is a lock-order inversion as it is drawn: the locks on a circle, and an arrow from each
// to the one that a thread took while it held it.
type cycle struct{ edges []cycleEdge }

type cycleEdge struct {
	held, taken             string
	thread, function, place string
}

// cycleOf gives no edges unless each takes the lock that the next one holds.
func cycleOf(conflict parsers.Conflict, checkout triage.Checkout) cycle {
	if conflict.Kind != parsers.LockOrderInversion {
		return cycle{}
	}
	var edges []cycleEdge
	for i, access := range conflict.Accesses {
		next := conflict.Accesses[(i+1)%len(conflict.Accesses)]
		if len(access.Holds) == 0 || len(next.Holds) == 0 || access.Acquires != next.Holds[0].Mutex {
			return cycle{}
		}
		edge := cycleEdge{held: visible(access.Holds[0].Mutex), taken: visible(access.Acquires), thread: threadLabel(conflict.Detector, access.Thread)}
		if site, ok := triage.AccessSite(conflict, i); ok {
			edge.function, edge.place = visible(frames.ShortName(site)), visible(checkout.Place(site))
		}
		edges = append(edges, edge)
	}
	return cycle{edges}
}

// order words the cycle, as in "M0 → M1 → M0".
func (c cycle) order() string {
	var locks []string
	for _, edge := range c.edges {
		locks = append(locks, edge.held)
	}
	return strings.Join(append(locks, locks[0]), " → ")
}

// drawnLocks is how many places the circle has. A longer cycle gives up the last of them to an ellipsis.
func (c cycle) drawnLocks() int { return min(len(c.edges), maxDrawnLocks) }

// lockLabel and stepLabel name what is at a place on the circle, and the arrow that leaves it.
func (c cycle) lockLabel(i int) string {
	if c.elided(i) {
		return "…"
	}
	return c.edges[i].held
}

func (c cycle) stepLabel(i int) int {
	if c.elided(i) {
		return len(c.edges)
	}
	return i + 1
}

func (c cycle) elided(i int) bool { return len(c.edges) > maxDrawnLocks && i == maxDrawnLocks-1 }

// at gives the point that lies so many locks clockwise from the first, which is on the left.
func (c cycle) at(locks float64) (x, y int) {
	angle := math.Pi + 2*math.Pi*locks/float64(c.drawnLocks())
	return cycleSize/2 + int(math.Round(cycleRadius*math.Cos(angle))), cycleSize/2 + int(math.Round(cycleRadius*math.Sin(angle)))
}

// arc runs from the rim of one lock to just before that of the next, which leaves room for its head.
func (c cycle) arc(i int) string {
	perPixel := float64(c.drawnLocks()) / (2 * math.Pi * cycleRadius)
	fromX, fromY := c.at(float64(i) + (lockRadius+2)*perPixel)
	toX, toY := c.at(float64(i+1) - (lockRadius+8)*perPixel)
	return fmt.Sprintf("M%d %dA%g %g 0 0 1 %d %d", fromX, fromY, cycleRadius, cycleRadius, toX, toY)
}
