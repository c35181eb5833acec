package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	// A step is "S1.", "A:S1", "Step 1:" or, failing those, an item of a numbered list.
	namedStep    = lazyregexp.New("^(?:[A-Z][:.]?)?(?i:s|step ?)(\\d+)\\b[*_`]*\\s*[-.):|—–]?(?:[*_]+\\s)?\\s*")
	numberedStep = lazyregexp.New(`^[\s>|*]*(\d+)\s*[.):|][*]*\s+`)
	placeInStep  = lazyregexp.New(`([\pL\pN_./+-]+\.(?:go|rs|py|java|kt|md|txt|rst|[ch](?:c|h|pp|xx)?)):L?(\d+)(?:[-–]L?(\d+))?`)
)

func (c *checker) paths(fields []field, start int) []Path {
	var paths []Path
	for _, f := range fields {
		if slices.ContainsFunc(paths, func(path Path) bool { return path.Name == f.name }) {
			c.refuse(f.line, `path %s is there twice: give each path its own letter, and start each finding with "Finding:"`, f.name)
		}
		paths = append(paths, c.path(f))
	}
	if len(paths) == 0 {
		c.refuse(start, `the finding has no "Path A:" with numbered steps`)
	}
	return paths
}

func (c *checker) path(f field) Path {
	path := Path{Name: f.name, Title: tidy(f.lines[0].text)}
	continues := false
	for _, line := range f.lines[1:] {
		text := decoration.ReplaceAllString(line.text, "")
		match := namedStep.FindStringSubmatch(text)
		if match == nil {
			text = line.text
			match = numberedStep.FindStringSubmatch(text)
		}
		switch {
		case match != nil:
			step := Step{Text: tidy(strings.ReplaceAll(text[len(match[0]):], " | ", " "))}
			if want := len(path.Steps) + 1; number(match[1]) != want {
				c.refuse(line.number, "this step of path %s must be S%d, and is S%s", f.name, want, match[1])
			} else if step.Text == "" || placeholder.MatchString(step.Text) {
				c.refuse(line.number, "step %s:S%d does not say what happens", f.name, want)
			}
			path.Steps, continues = append(path.Steps, step), true
		case continues && strings.TrimSpace(text) != "":
			path.Steps[len(path.Steps)-1].Text += " " + tidy(text)
		default:
			continues = false
			continue
		}
		step := &path.Steps[len(path.Steps)-1]
		step.Places = append(step.Places, c.places(line)...)
	}
	if len(path.Steps) == 0 {
		c.refuse(f.line, `path %s has no steps: write each on its own line, as "S1. what it does"`, f.name)
	}
	return path
}

func (c *checker) places(line textLine) []Place {
	var places []Place
	for _, match := range placeInStep.FindAllStringSubmatch(line.text, -1) {
		place := Place{strings.TrimPrefix(match[1], "./"), number(match[2]), number(cmp.Or(match[3], match[2]))}
		if c.basis != nil {
			var shown bool
			if place, shown = c.basis.resolve(place); !shown {
				c.refuse(line.number, "the step is at %s, which the brief does not show", place)
			}
		}
		places = append(places, place)
	}
	return places
}

// schedules gives each schedule the bad state, verdict and rule that follow it. One that a finding
// states only once, before or after all of its schedules, holds for all.
func (c *checker) schedules(fields []field, finding Finding) []Schedule {
	var starts []int
	for i, f := range fields {
		if f.label == scheduleLabel && f.prose() != "" {
			starts = append(starts, i)
		}
	}
	if len(starts) == 0 {
		c.refuse(fields[0].line, `the finding has no "Schedule:", such as A:S1 -> B:S1 -> A:S2`)
	}
	var schedules []Schedule
	for n, start := range starts {
		own := fields[start:]
		if n+1 < len(starts) {
			own = fields[start:starts[n+1]]
		}
		common := slices.Concat(fields[:starts[0]], fields[starts[len(starts)-1]:])
		schedule := c.judgement(own, func(want label) field {
			all := withLabel(fields, want)
			if found := withLabel(own, want); len(found) > 0 {
				return found[0]
			} else if len(all) == 1 && len(withLabel(common, want)) == 1 && (want != earlierLabel || len(starts) == 1) {
				return all[0]
			}
			return field{}
		})
		for _, line := range scheduleLines(fields[start]) {
			schedule.Moves = c.moves(line, finding)
			schedules = append(schedules, schedule)
		}
	}
	return schedules
}

var (
	afterVerdict = lazyregexp.New(`^\PL*\pL+[^\pL\x60(]*`)
	digits       = lazyregexp.New(`\b[Ee]?(\d+)\b`)
)

func (c *checker) judgement(own []field, find func(label) field) Schedule {
	verdict := find(verdictLabel)
	schedule := Schedule{
		BadState: find(badStateLabel).prose(),
		Verdict:  c.choice(verdict, []string{Possible, Impossible}),
		Rule:     cmp.Or(find(ruleLabel).prose(), afterVerdict.ReplaceAllString(verdict.prose(), "")),
	}
	for _, part := range []struct {
		label
		text string
	}{{badStateLabel, schedule.BadState}, {verdictLabel, verdict.prose()}, {ruleLabel, schedule.Rule}} {
		if part.text == "" || placeholder.MatchString(part.text) {
			c.refuse(own[0].line, `the schedule has no "%s:"`, part.label)
		}
	}
	earlier := find(earlierLabel)
	for _, match := range digits.FindAllStringSubmatch(earlier.prose(), -1) {
		if n := number(match[1]); c.basis != nil && (n < 1 || n > c.basis.earlier) {
			c.refuse(earlier.line, "the brief has no earlier schedule E%d", n)
		} else {
			schedule.Earlier = append(schedule.Earlier, n)
		}
	}
	return schedule
}

var (
	arrow    = lazyregexp.New(`\s*(?:[-–—=]+\\?(?:>|&gt;)|[→⟶⇒➔➜]|\$?\\(?:rightarrow|to)\$?)\s*`)
	moveText = lazyregexp.New(`^([A-Za-z])\s*[:.]?\s*[Ss]?(\d+)$`)
	hasMove  = lazyregexp.New(`\b[A-Z]:\s?S\d`)
	remark   = lazyregexp.New("\\((?:[^()]|\\([^()]*\\))*\\)|\\[[^]]*]|[*_`|]")
)

// scheduleLines returns one line for each schedule of a field. An arrow at a break joins two lines.
func scheduleLines(f field) []textLine {
	var lines []textLine
	for _, line := range f.lines {
		text := arrow.ReplaceAllString(line.text, "→")
		text = strings.Trim(decoration.ReplaceAllString(remark.ReplaceAllString(text, ""), ""), " \t.\\")
		switch last := len(lines) - 1; {
		case last >= 0 && (strings.HasSuffix(lines[last].text, "→") || strings.HasPrefix(text, "→")):
			lines[last].text += text
		case last < 0 && text != "" || strings.Contains(text, "→") && hasMove.MatchString(text):
			lines = append(lines, textLine{number: line.number, text: text})
		}
	}
	if lines == nil {
		return []textLine{{number: f.line}}
	}
	return lines
}

func (c *checker) moves(line textLine, finding Finding) []Move {
	var moves []Move
	reached := map[string]Move{}
	for _, part := range strings.FieldsFunc(line.text, func(r rune) bool { return r == '→' || r == ',' || r == ';' }) {
		match := moveText.FindStringSubmatch(strings.TrimSpace(part))
		if match == nil {
			c.refuse(line.number, "%q is not a step: write a schedule as A:S1 -> B:S1 -> A:S2, with any remark in brackets", shortened(part))
			return nil
		}
		move := Move{strings.ToUpper(match[1]), number(match[2])}
		switch _, exists := finding.Step(move); {
		case !exists:
			c.refuse(line.number, "the schedule takes %s, and there is no such step", move)
			move.Step = reached[move.Path].Step
		case move == reached[move.Path]:
			c.refuse(line.number, "the schedule takes %s twice: write a second pass of a loop as further steps", move)
		case move.Step < reached[move.Path].Step:
			c.refuse(line.number, "the schedule takes %s after %s, against the order of path %s", move, reached[move.Path], move.Path)
		}
		moves, reached[move.Path] = append(moves, move), move
	}
	if len(moves) < 2 {
		c.refuse(line.number, "a schedule needs two steps or more, such as A:S1 -> B:S1")
	}
	return moves
}
