package loom

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/triage"
)

// boundKind is one of Loom's limits, under its three names.
type boundKind struct {
	key, variable, field string
	in                   func(*triage.Bounds) **int
}

var (
	preemptions  = &boundKind{"preemptions", "LOOM_MAX_PREEMPTIONS", "preemption_bound", func(b *triage.Bounds) **int { return &b.Preemptions }}
	branches     = &boundKind{"branches", "LOOM_MAX_BRANCHES", "max_branches", func(b *triage.Bounds) **int { return &b.Branches }}
	permutations = &boundKind{"permutations", "LOOM_MAX_PERMUTATIONS", "max_permutations", func(b *triage.Bounds) **int { return &b.Permutations }}
	seconds      = &boundKind{"seconds", "LOOM_MAX_DURATION", "max_duration", func(b *triage.Bounds) **int { return &b.Seconds }}

	boundKinds = []*boundKind{preemptions, branches, permutations, seconds}
)

const defaultBranches = 1000

// bound is a limit in force for some test.
type bound struct {
	kind *boundKind
	// value is nil when the code works it out.
	value *int
	// origin is the variable and its value, or the field and its place.
	origin string
	inCode bool
}

// survey gathers what is known of all models of a run.
type survey struct {
	triage.Models
	declared triage.Bounds
	warnings []string
	// anyFailed is true when a failure ended some exploration.
	anyFailed bool
}

func newSurvey(workload *triage.Workload) *survey {
	s := &survey{Models: triage.Models{Exploration: triage.ExplorationCompleted}}
	if workload != nil {
		s.declared = workload.Bounds
	}
	return s
}

func (s *survey) add(suite *suite) {
	for _, test := range suite.tests {
		bounds := append(suite.code.boundsOf(test.name), boundsIn(test.call.Env)...)
		for _, limit := range bounds {
			if lowest := limit.kind.in(&s.Bounds); limit.value != nil && (*lowest == nil || *limit.value < **lowest) {
				*lowest = limit.value
			}
		}
		s.count(test)
		if test.failed {
			s.anyFailed = true
			continue
		}
		for _, limit := range bounds {
			s.weigh(limit, test, bounds)
		}
		s.weighCheckpoint(suite, test)
		if len(test.models) == 0 && !suite.code.complete {
			s.hide("the source of " + suite.pkg + " cannot be read, so the bounds that Builder::check was given cannot be told: run in the crate's checkout")
		}
	}
}

func boundsIn(env probe.Env) []bound {
	var bounds []bound
	for _, kind := range boundKinds {
		if value, err := strconv.Atoi(env.Get(kind.variable)); err == nil {
			bounds = append(bounds, bound{kind: kind, value: &value, origin: kind.variable + "=" + env.Get(kind.variable)})
		}
	}
	return bounds
}

// count leaves out a model that a limit stopped before its first iteration.
func (s *survey) count(test modelTest) {
	iterations := 0
	for _, model := range test.models {
		iterations += model.Iterations
		if model.Completed && model.Iterations == 1 && !test.call.Resumed {
			s.warnings = append(s.warnings, fmt.Sprintf(
				"A model of %s had only one schedule, so it shows little: Loom sees only its own thread and sync types.", test.call.Env.Get("CARGO_PKG_NAME")))
		}
	}
	if s.Iterations += iterations; len(test.models) == 0 || iterations > 0 || test.failed {
		s.Count++
	}
}

// weigh decides whether a limit cut a passing test's exploration short.
func (s *survey) weigh(limit bound, test modelTest, all []bound) {
	stoppedAt := slices.IndexFunc(test.models, func(model explored) bool { return !model.Completed })
	var effect string
	switch {
	case limit.kind == branches: // reaching it fails the test
		return
	case limit.kind == preemptions:
		s.worsen(triage.ExplorationStopped)
		effect = "leaves out the schedules with more preemptions"
	case stoppedAt >= 0 && !limit.inCode:
		// Loom checks the permutations first.
		byPermutations := slices.ContainsFunc(all, func(other bound) bool {
			return other.kind == permutations && !other.inCode && test.models[stoppedAt].Iterations+1 >= *other.value
		})
		if byPermutations != (limit.kind == permutations) {
			return
		}
		s.worsen(triage.ExplorationStopped)
		effect = "stopped a model before its end"
	case len(test.models) == 0 || limit.inCode:
		s.worsen(triage.ExplorationUnknown)
		effect = "may have stopped a model, and Builder::check does not tell"
	default:
		return
	}
	s.requireDeclared(limit, effect)
}

func (s *survey) requireDeclared(limit bound, effect string) {
	declared := *limit.kind.in(&s.declared)
	switch {
	case declared == nil && limit.value == nil:
		s.Undeclared = append(s.Undeclared, fmt.Sprintf("%s %s, and the code works its value out: remove it, or declare the lowest as `bounds: {%s: N}`",
			limit.origin, effect, limit.kind.key))
	case declared == nil || limit.value != nil && *limit.value < *declared:
		if declared != nil {
			effect += fmt.Sprintf(", and is tighter than the workload's %s: %d", limit.kind.key, *declared)
		}
		s.Undeclared = append(s.Undeclared, limit.origin+" "+effect)
		if needed := limit.kind.in(&s.Needed); *needed == nil || *limit.value < **needed {
			*needed = limit.value
		}
	case limit.value == nil && *limit.kind.in(&s.Bounds) == nil:
		*limit.kind.in(&s.Bounds) = declared
	}
}

// weighCheckpoint allows for Loom resuming from whatever file it finds, even another model's.
func (s *survey) weighCheckpoint(suite *suite, test modelTest) {
	const remedy = ", so a model may have skipped schedules: use checkpoints only to replay a failure"
	if place := suite.code.checkpointOf(test.name); place != "" {
		s.hide("checkpoint_file is set at " + place + remedy)
	}
	file := test.call.Env.Get("LOOM_CHECKPOINT_FILE")
	if file == "" {
		return
	}
	_, err := os.Stat(probe.From(test.call.Dir, file))
	if test.call.Resumed {
		s.hide("LOOM_CHECKPOINT_FILE named a file that was already there" + remedy)
	} else if err == nil && (len(suite.tests) > 1 || len(test.models) > 1) {
		s.hide("several models shared LOOM_CHECKPOINT_FILE" + remedy)
	}
}

// hide records something that no declared bound makes up for.
func (s *survey) hide(why string) {
	s.worsen(triage.ExplorationUnknown)
	s.Undeclared = append(s.Undeclared, why)
}

func (s *survey) worsen(to triage.Exploration) {
	if s.Exploration != triage.ExplorationStopped {
		s.Exploration = to
	}
}

func (s *survey) finish() (*triage.Models, []string) {
	if s.Bounds.Branches == nil {
		s.Bounds.Branches = new(defaultBranches)
	}
	if s.Count == 0 || s.anyFailed {
		s.worsen(triage.ExplorationUnknown)
	}
	s.Undeclared, s.Invisible = sortedSet(s.Undeclared), sortedSet(s.Invisible)
	return &s.Models, sortedSet(s.warnings)
}
