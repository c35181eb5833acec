package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// ownPath gives a frame's file in the repository, or "".
func ownPath(trail *diff.Trail, frame parsers.Frame) string {
	if frames.IsRuntime(frame) || frames.IsDependency(frame) {
		return ""
	}
	return trail.Path(frames.ToSlash(frame.File))
}

// carryFrame moves a frame to where its line is in the revision. One that is gone has the line 0.
func (s *subject) carryFrame(frame parsers.Frame) parsers.Frame {
	name := ownPath(s.trail, frame)
	if name == "" {
		return frame
	}
	moved, line, _ := s.trail.Line(name, frame.Line)
	if frame.Line = line; moved != "" && moved != name {
		frame.File = strings.TrimSuffix(frames.ToSlash(frame.File), name) + moved
	}
	return frame
}

// importPath spells a file of the revision as a build with -trimpath does, if it is in a Go module.
func (s *subject) importPath(name string) string {
	spelled, longest := name, -1
	for module, folder := range s.revision.record.Checkout.Modules {
		prefix := strings.TrimPrefix(path.Clean(folder)+"/", "./")
		if below, within := strings.CutPrefix(name, prefix); within && len(prefix) > longest {
			spelled, longest = path.Join(module, below), len(prefix)
		}
	}
	return spelled
}

// programNamed goes by the race's files where no program has the name, as after a module's new major version.
func (s *subject) programNamed(name string) schedule.Program {
	programs, names := likeliest(s.revision.programs, s.conflict), []string{name}
	for _, tests := range []bool{true, false} {
		for _, frame := range framesOf(s.conflict) {
			file := ownPath(s.trail, frame)
			if file != "" && strings.HasSuffix(file, ".go") && frames.IsTest(frame) == tests && (tests || len(names) == 1) {
				names = append(names, path.Dir(s.importPath(file)))
			}
		}
	}
	for _, name := range names {
		if i := slices.IndexFunc(programs, func(p schedule.Program) bool { return p.Name() == name }); i >= 0 {
			return programs[i]
		}
	}
	if len(programs) == 0 || len(names) > 1 || s.revision.endedBefore(s.conflict) {
		return nil
	}
	return programs[0]
}

// endedBefore reports whether the command failed, and started none of the C or C++ programs that a report names.
func (v *revision) endedBefore(conflict parsers.Conflict) bool {
	return v.record.ExitCode != 0 && len(modulesOf(conflict)) > 0 && v.lacksProgram(conflict)
}

// lacksProgram is true for a C or C++ report that names no program which the command started.
func (v *revision) lacksProgram(conflict parsers.Conflict) bool {
	named := modulesOf(conflict)
	return conflict.Detector == parsers.TSan && !slices.ContainsFunc(v.programs, func(program schedule.Program) bool {
		return slices.Contains(named, path.Base(program.Name()))
	})
}

func modulesOf(conflict parsers.Conflict) (names []string) {
	for _, frame := range framesOf(conflict) {
		if frame.Module != "" && !frames.IsRuntime(frame) {
			names = append(names, path.Base(frame.Module))
		}
	}
	return names
}

// carryPlan gives a plan the names that its functions and its program have in the revision.
func (s *subject) carryPlan(plan *triage.Plan) triage.Plan {
	carried := *plan
	carried.Format, carried.Program, carried.Pauses = triage.PlanFormat, s.program.Name(), slices.Clone(plan.Pauses)
	if s.renamed {
		carried.Tests = nil
	}
	if plan == s.found {
		return carried
	}
	point := func(at triage.Point) triage.Point {
		return triage.Point{Place: s.carryPlace(at.Place), Under: s.carryPlace(at.Under)}
	}
	for i := range carried.Pauses {
		pause := &carried.Pauses[i]
		pause.At, pause.Until = point(pause.At), slices.Clone(pause.Until)
		for j := range pause.Until {
			pause.Until[j] = point(pause.Until[j])
		}
	}
	return carried
}

// carryPlace leaves a place as it is if its line leads to nothing like it. Its function and text may still find it.
func (s *subject) carryPlace(place triage.Place) triage.Place {
	if place.File == "" || place.Package != "" {
		return place
	}
	name, line, fate := s.trail.Line(place.File, place.Line)
	if fate == diff.Gone {
		return place
	}
	site, found := s.program.Locate(parsers.Frame{File: s.importPath(name), Line: line})
	if !found {
		return place
	}
	wanted := place
	wanted.Function, wanted.Line = site.Function, line
	if like := schedule.Find(wanted, s.program.Neighbours(site)); like != nil && (like.Function == place.Function || like.Line == line) {
		return like.Place
	}
	if s.loosely {
		return site.Place
	}
	return place
}
