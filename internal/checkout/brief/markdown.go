package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// page is a brief being written. Every word of the project passes through key on its way in.
type page struct {
	*Material
	out   strings.Builder
	key   *Key
	lines map[*source][]string
}

func (p *page) say(format string, args ...any) { fmt.Fprintf(&p.out, format+"\n\n", args...) }

func (p *page) block(lines []string) {
	p.out.WriteString(diagnosis.Fenced(strings.Join(lines, "\n")) + "\n")
}

// Markdown gives the brief, masked unless key is nil.
func (w *Material) Markdown(key *Key) string {
	p := &page{Material: w, key: key, lines: map[*source][]string{}}
	p.opening()
	p.report()
	p.invariant()
	p.section("The code on the paths", onPath, "")
	p.starts()
	p.sharedState()
	p.section("Other places that touch the state", bystander, "None was found.")
	p.unshownPlaces()
	if len(w.Extra) > 0 {
		p.section("Further source", extra, "It is shown above.")
	}
	p.lockList()
	p.say("## The runtime's rules\n\n%s", rulesFor(w.pieces[0].path))
	if w.Repaired {
		p.earlier()
	}
	p.out.WriteString(form(w.Repaired, false))
	return printable.Text(p.out.String())
}

func (p *page) opening() {
	kind, names, _ := strings.Cut(triage.Title(p.Conflict), ": ")
	if p.key != nil || names == "" {
		kind = triage.KindName(p.Conflict.Kind)
	}
	p.say("# Brief: %s", strings.TrimSuffix(kind+": "+code(p.key.names(names)), ": "))
	p.say("%s", prompt("opening"))
	notes := slices.Clone(p.Notes)
	if p.key != nil {
		notes = append(notes, strings.TrimSpace(prompt("masked")))
	} else if p.Commit != "" {
		notes = append(notes, "The source is that of commit "+p.Commit+".")
	}
	if p.Repaired {
		notes = append(notes, "The report, and the lines in its stacks, are from before a repair. The source is from after it.")
	}
	if len(notes) > 0 {
		p.say("- %s", strings.Join(notes, "\n- "))
	}
}

func code(text string) string {
	if text = strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " "); text == "" {
		return ""
	}
	return "`" + text + "`"
}

func (p *page) report() {
	p.say("## The report")
	if p.Conflict.Detector.Info().TestFailure {
		p.say("A stress test failed. No race detector reported this, so no stacks show the paths: choose them from the code that the test runs.")
	} else {
		p.say("The detector %s reported: %s.", p.Conflict.Detector, triage.KindName(p.Conflict.Kind))
	}
	if p.Conflict.Test != "" {
		p.say("The test is %s.", code(p.key.names(p.Conflict.Test)))
	}
	for i, t := range p.threads {
		if p.Conflict.Detector.Info().TestFailure {
			p.stack("The check that failed:", t.stack)
			continue
		}
		what := map[parsers.Op]string{parsers.Read: "a read", parsers.Write: "a write", parsers.Lock: "taking a lock", "": "a thread"}[t.Op]
		if t.Atomic {
			what += " (atomic)"
		}
		if len(t.stack) == 0 {
			p.say("Path %c is %s, with no frame in the project's code.", 'A'+i, what)
		}
		p.stack(fmt.Sprintf("Path %c is %s, innermost call first:", 'A'+i, what), t.stack)
	}
}

const maxFrames = 12

func (p *page) stack(caption string, calls []call) {
	var lines []string
	for _, c := range calls[:min(len(calls), maxFrames)] {
		name := ""
		if c.frame.Function != "" {
			name = p.key.names(frames.ShortName(c.frame)) + " "
		}
		lines = append(lines, fmt.Sprintf("%s%s:%d", name, p.key.file(c.file), c.frame.Line))
	}
	if len(lines) > 0 {
		p.say("%s", caption)
		p.block(slices.Compact(lines))
	}
}

func (p *page) invariant() {
	p.say("## The invariant")
	p.say("%s", invariantOf(p.Conflict.Kind))
	if p.Conflict.Message != "" && p.Conflict.Kind != parsers.DataRace {
		p.say("It failed with:")
		p.block([]string{p.key.prose(p.Conflict.Message)})
	}
}

func (p *page) section(title string, why role, otherwise string) {
	pieces := p.withRole(why)
	if len(pieces) == 0 && otherwise == "" {
		return
	}
	p.say("## %s", title)
	if len(pieces) == 0 {
		p.say("%s", otherwise)
	}
	p.excerpts(pieces)
}

func (p *page) excerpts(pieces []*piece) {
	for _, piece := range pieces {
		ranges := piece.ranges()
		for _, r := range ranges {
			caption := code(p.key.names(piece.name))
			if len(ranges) > 1 || r != [2]int{piece.first, piece.last} {
				caption += " (in part)"
			}
			p.out.WriteString(diagnosis.Excerpt{File: p.key.file(piece.path), First: r[0], Lines: p.code(piece.source, r[0], r[1])}.Markdown(caption) + "\n")
		}
	}
}

// code redacts only lines with a string or a comment: elsewhere "token = next()" is no secret.
func (p *page) code(s *source, first, last int) []string {
	if p.lines[s] == nil {
		p.lines[s] = slices.Clone(s.lines)
		redacted := strings.Split(p.Redactor.String(strings.Join(s.lines, "\n")), "\n")
		for i, line := range s.lines {
			on := s.In(s.On(i+1, i+1))
			if len(redacted) == len(s.lines) && (strings.ContainsAny(line, "\"'`#/") || len(on) == 0 || on[0].Line <= i) {
				p.lines[s][i] = redacted[i]
			}
		}
	}
	return p.key.code(s.path, p.lines[s], first, last)
}

// A longer unit than maxUnitLines is cut down to what is near its marks.
const (
	maxUnitLines = 120
	maxFileLines = 600
	contextLines = 10
)

func (p *piece) ranges() (kept [][2]int) {
	if size := p.last - p.first + 1; size <= maxUnitLines || p.role == extra || p.Language == 0 && size <= maxFileLines {
		return [][2]int{{p.first, p.last}}
	}
	marks := slices.Concat(p.marks, []int{p.first}, p.linesWith(locks), p.linesWith(orders), p.linesWith(startsThread))
	slices.Sort(marks)
	for _, mark := range slices.DeleteFunc(marks, func(line int) bool { return !p.holds(line) }) {
		first, last := max(p.first, mark-contextLines), min(p.last, mark+contextLines)
		if n := len(kept) - 1; n >= 0 && first <= kept[n][1]+contextLines {
			kept[n][1] = last
		} else {
			kept = append(kept, [2]int{first, last})
		}
	}
	return kept
}

// listed gives single lines of a unit, each after its place.
func (p *page) listed(u *unit, lines []int) (items []string) {
	for _, line := range lines {
		items = append(items, fmt.Sprintf("%s:%d  %s", p.key.file(u.path), line, strings.TrimSpace(p.code(u.source, line, line)[0])))
	}
	return items
}

func (p *page) starts() {
	p.say("## How the threads start")
	var items []string
	for _, piece := range p.pieces {
		items = append(items, p.listed(piece.unit, piece.linesWith(startsThread))...)
	}
	for i, t := range p.threads {
		p.stack(fmt.Sprintf("The thread of path %c was created at:", 'A'+i), t.creation)
	}
	if len(items) > 0 {
		p.say("These lines start threads:")
		p.block(items)
	} else {
		p.say("No line that is shown starts a thread by a means that racedesk knows. Assume that the paths run at the same time.")
	}
	p.excerpts(p.withRole(starter))
}

func (p *page) sharedState() {
	p.say("## The shared state")
	var names []string
	for _, s := range p.state {
		names = append(names, code(p.key.names(s.name)))
	}
	switch {
	case len(names) == 0:
		p.say("racedesk could not tell which state the paths share. Find it in their code.")
	case strings.HasSuffix(p.pieces[0].path, ".go"):
		p.say("The paths share %s. Its uses were found by type, so copies of a pointer to it are not followed.", strings.Join(names, ", "))
	default:
		p.say("The paths share %s. Its uses were found by name, so some may be of another thing with that name.", strings.Join(names, ", "))
	}
	p.excerpts(p.withRole(declaration))
}

func (p *page) unshownPlaces() {
	const most = 50
	var items []string
	for _, u := range p.unshown[:min(len(p.unshown), most)] {
		items = append(items, fmt.Sprintf("%s %s:%d", p.key.names(u.name), p.key.file(u.path), u.first))
	}
	if len(items) > 0 {
		p.say("Functions that touch it too, and are not shown: %d.", len(p.unshown))
		p.block(items)
	}
}

func (p *page) lockList() {
	p.say("## The locks")
	for i, t := range p.threads {
		for _, held := range t.Holds {
			caption := fmt.Sprintf("Path %c held the mutex %s", 'A'+i, code(held.Mutex))
			if held.Shared {
				caption += " for reading"
			}
			if calls := p.calls(held.Stack); len(calls) > 0 {
				p.stack(caption+", taken at:", calls[:1])
			} else {
				p.say("%s.", caption)
			}
		}
		if t.Acquires != "" {
			p.say("Path %c then took the mutex %s.", 'A'+i, code(t.Acquires))
		}
	}
	var items, unlocked []string
	for _, piece := range p.pieces {
		lines := piece.linesWith(locks)
		items = append(items, p.listed(piece.unit, lines)...)
		if lines == nil && piece.name != "" && p.touchOf(piece.unit).lines != nil {
			unlocked = append(unlocked, code(p.key.names(piece.name)))
		}
	}
	if len(items) == 0 {
		p.say("The code that is shown takes no lock.")
		return
	}
	p.say("These lines lock, unlock or wait:")
	p.block(items)
	if len(unlocked) > 0 {
		p.say("These touch the state and take no lock themselves: %s.", strings.Join(unlocked, ", "))
	}
}

// earlier lists the schedules that could happen before the repair.
func (p *page) earlier() {
	p.say("## Before the repair")
	number := 0
	for _, finding := range p.Earlier {
		for _, schedule := range finding.Schedules {
			if schedule.Verdict != diagnosis.Possible {
				continue
			}
			number++
			lines := []string{p.key.prose(finding.Title), ""}
			for _, move := range schedule.Moves {
				step, _ := finding.Step(move)
				lines = append(lines, move.String()+"  "+p.key.prose(step.Text))
			}
			p.say("%s", diagnosis.EarlierHeading(number))
			p.block(append(lines, "", "It ended in: "+p.key.prose(schedule.BadState)))
		}
	}
	if number == 0 {
		p.say("%s\n\nWhichever order of the paths gave the report above.", diagnosis.EarlierHeading(1))
	}
}
