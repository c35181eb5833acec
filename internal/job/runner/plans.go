package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/probe/gorace"
	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/triage"
)

const maxPlanSize = 1 << 20

// namedPlan is a plan to replay, with the file that it came from.
type namedPlan struct {
	triage.Plan
	file string
	// committed is true for one that the policy names.
	committed bool
}

// ReadPlan reads and checks a plan's file.
func ReadPlan(path string) (plan triage.Plan, err error) {
	file, err := os.Open(path)
	if err != nil {
		return plan, fmt.Errorf("read the plan: %w", err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxPlanSize+1))
	if len(content) > maxPlanSize {
		err = fmt.Errorf("it is larger than %d KiB", maxPlanSize>>10)
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text.Bytes(content)))
		// A mistyped key would change the schedule without a word.
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(&plan); err == nil {
			err = plan.Check()
		}
	}
	if err != nil {
		return plan, fmt.Errorf("%s is not a plan that racedesk can use: %w", path, err)
	}
	return plan, nil
}

func (r *run) planPaths() (paths []string) {
	for _, path := range r.Plans {
		paths = append(paths, probe.From(r.Dir, path))
	}
	return paths
}

// readPlans reads those of --plan, and those that the policy names.
func (r *run) readPlans() error {
	paths := r.planPaths()
	for _, pattern := range r.policy.Plans {
		if r.detectOnly {
			break
		}
		matches, _ := doublestar.Glob(os.DirFS(r.root), pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if len(matches) == 0 {
			return fmt.Errorf("%s: no file matches %s under plans", policy.FileName, pattern)
		}
		for _, match := range matches {
			if path := filepath.Join(r.root, match); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	for i, path := range paths {
		plan, err := ReadPlan(path)
		if err != nil {
			return err
		}
		r.plans = append(r.plans, namedPlan{plan, r.shown(path), i >= len(r.Plans)})
	}
	return nil
}

// isInCheckout reports whether another job could still run a plan's program.
func (r *run) isInCheckout(plan triage.Plan) bool {
	return !slices.ContainsFunc(plan.Places(), func(place triage.Place) bool {
		if strings.HasSuffix(place.File, ".go") {
			return !gorace.HasTests(r.root, plan.Program)
		}
		_, err := os.Stat(filepath.Join(r.root, place.File))
		return place.Package == "" && err != nil
	})
}

// keepPlans puts the plans under which a race fired beside the log.
func (r *run) keepPlans(plans []triage.Plan) error {
	for _, plan := range plans {
		if err := r.keep(plan.FileName(), bytes.NewReader(evidence.PlanText(plan))); err != nil {
			return err
		}
	}
	return nil
}
