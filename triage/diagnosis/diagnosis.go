// Package diagnosis reads an analyst's answer to a brief, checks it against that brief, and compares
// the answers of several analysts. It does no I/O.
package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// Hazards are the classes of a finding, and Severities its weights, worst first.
var (
	Hazards    = []string{"producer-consumer", "state visibility", "writer ordering", "contention", "check-then-act"}
	Severities = []string{"critical", "high", "medium", "low"}
)

// The verdicts on a schedule.
const (
	Possible   = "POSSIBLE"
	Impossible = "IMPOSSIBLE"
)

// Diagnosis is one analyst's checked answer.
type Diagnosis struct {
	ID      triage.ID `json:"id"`
	Cluster triage.ID `json:"cluster"`
	Brief   triage.ID `json:"brief"`
	// Commit and After are those of the brief.
	Commit  string `json:"commit,omitempty"`
	After   bool   `json:"after,omitempty"`
	Analyst string `json:"analyst"`
	// By is who stored it.
	By        string    `json:"by,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Answer    string    `json:"answer"`
	Findings  []Finding `json:"findings"`
	// Reproduction is the run that makes it more than a hypothesis.
	Reproduction *Reproduction `json:"reproduction,omitempty"`
}

// Reproduction links a run to a diagnosis.
type Reproduction struct {
	Run triage.ID `json:"run"`
	By  string    `json:"by,omitempty"`
	At  time.Time `json:"at"`
}

// Status is "hypothesis" or "reproduced".
func (d Diagnosis) Status() string {
	if d.Reproduction == nil {
		return "hypothesis"
	}
	return "reproduced"
}

// Possible reports whether the analyst holds that any schedule can happen.
func (d Diagnosis) Possible() bool { return slices.ContainsFunc(d.Findings, Finding.Possible) }

// Finding is one hazard, with the schedules that would bring it about.
type Finding struct {
	Title     string     `json:"title"`
	Hazard    string     `json:"hazard"`
	Severity  string     `json:"severity"`
	Paths     []Path     `json:"paths"`
	Schedules []Schedule `json:"schedules"`
	Quotes    []Quote    `json:"quotes"`
	Test      string     `json:"test,omitempty"`
}

// Possible reports whether one of its schedules can happen.
func (f Finding) Possible() bool {
	return slices.ContainsFunc(f.Schedules, func(s Schedule) bool { return s.Verdict == Possible })
}

// Step returns the step that a move names.
func (f Finding) Step(move Move) (Step, bool) {
	for _, path := range f.Paths {
		if path.Name == move.Path && move.Step >= 1 && move.Step <= len(path.Steps) {
			return path.Steps[move.Step-1], true
		}
	}
	return Step{}, false
}

// Path is what one thread does, in order.
type Path struct {
	// Name is a capital letter.
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	Steps []Step `json:"steps"`
}

// Step is one thing that a path does. Steps are numbered from 1.
type Step struct {
	Text   string  `json:"text"`
	Places []Place `json:"places,omitempty"`
}

// Schedule is one order of steps, and whether the runtime allows it.
type Schedule struct {
	Moves    []Move `json:"moves"`
	BadState string `json:"bad_state"`
	Verdict  string `json:"verdict"`
	Rule     string `json:"rule"`
	// Earlier numbers the schedules from before a repair that this one asks about again.
	Earlier []int `json:"earlier,omitempty"`
}

// String gives the schedule as "A:S1 -> B:S1".
func (s Schedule) String() string {
	moves := make([]string, len(s.Moves))
	for i, move := range s.Moves {
		moves[i] = move.String()
	}
	return strings.Join(moves, " -> ")
}

// Move is one path taking one step.
type Move struct {
	Path string `json:"path"`
	Step int    `json:"step"`
}

func (m Move) String() string { return m.Path + ":S" + strconv.Itoa(m.Step) }

// Quote is text of the source or document, and where racedesk found it.
type Quote struct {
	Text  string `json:"text"`
	Place Place  `json:"place"`
}

// Place is a range of lines in a file.
type Place struct {
	File  string `json:"file"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

func (p Place) String() string {
	if p.Last > p.First {
		return fmt.Sprintf("%s:%d-%d", p.File, p.First, p.Last)
	}
	return fmt.Sprintf("%s:%d", p.File, p.First)
}

func (p Place) overlaps(other Place) bool {
	return p.File == other.File && p.First <= other.Last && other.First <= p.Last
}

// Problem is one thing that is wrong with an answer.
type Problem struct {
	// Line is the line of the answer, and 0 for the answer as a whole.
	Line    int
	Message string
}

// Problems is the error for an answer that does not hold up.
type Problems []Problem

// maxProblems keeps the error for a text that is no answer at all readable.
const maxProblems = 20

func (all Problems) Error() string {
	var lines []string
	for _, problem := range all[:min(len(all), maxProblems)] {
		if problem.Line == 0 {
			lines = append(lines, problem.Message)
		} else {
			lines = append(lines, fmt.Sprintf("line %d: %s", problem.Line, problem.Message))
		}
	}
	if more := len(all) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// MaxAnswer is the size in bytes of the longest answer that is read.
const MaxAnswer = 256 << 10

// New checks an answer against its brief. The error is Problems.
func New(brief Brief, analyst, answer string, now time.Time) (Diagnosis, error) {
	basis := readBrief(brief.Text)
	findings, err := read(answer, &basis)
	return Diagnosis{
		Cluster: brief.Cluster, Brief: brief.ID, Commit: brief.Commit, After: basis.earlier > 0,
		Analyst: analyst, CreatedAt: now, Answer: answer, Findings: findings,
	}, err
}

// Findings reads an answer whose brief is not at hand, so its places and quotes go unchecked.
func Findings(answer string) ([]Finding, error) { return read(answer, nil) }

func read(answer string, basis *basis) ([]Finding, error) {
	if len(answer) > MaxAnswer {
		return nil, Problems{{Message: fmt.Sprintf("the answer is longer than %d KiB", MaxAnswer>>10)}}
	}
	c := checker{basis: basis}
	findings := c.answer(fieldsOf(answer))
	if len(c.problems) > 0 {
		slices.SortStableFunc(c.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
		return nil, c.problems
	}
	return findings, nil
}
