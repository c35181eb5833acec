package loom

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// suite is one test binary, which nextest starts many times.
type suite struct {
	binaries.Loom
	path, pkg, dir, workspace string
	build                     binaries.CargoBuild
	buildKnown                bool
	calls                     []invocation

	code  *code
	tests []modelTest
}

// modelTest is a test that entered a model.
type modelTest struct {
	// name is empty when the output did not say which test it was.
	name   string
	call   invocation
	failed bool
	// models is empty when Loom logged nothing, as under Builder::check.
	models []explored
}

func readSuites(dir string) ([]*suite, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	byPath := map[string]*suite{}
	var suites []*suite
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		var call invocation
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil {
			err = json.Unmarshal(data, &call)
		}
		if err != nil {
			return nil, fmt.Errorf("read the record of a test binary: %w", err)
		}
		// Doc tests are built in a temporary folder, without RUSTFLAGS.
		if strings.TrimSuffix(filepath.Base(call.Binary), ".exe") == "rust_out" {
			continue
		}
		if byPath[call.Binary] == nil {
			byPath[call.Binary] = newSuite(call)
			suites = append(suites, byPath[call.Binary])
		}
		byPath[call.Binary].calls = append(byPath[call.Binary].calls, call)
	}
	slices.SortFunc(suites, func(a, b *suite) int { return strings.Compare(a.path, b.path) })
	for _, s := range suites {
		slices.SortFunc(s.calls, func(a, b invocation) int { return slices.Compare(a.Args, b.Args) })
	}
	return suites, nil
}

func newSuite(call invocation) *suite {
	s := &suite{Loom: call.Loom, path: call.Binary, pkg: call.Env.Get("CARGO_PKG_NAME")}
	s.dir = probe.From(call.Dir, call.Env.Get("CARGO_MANIFEST_DIR"))
	s.workspace = workspaceOf(s.dir)
	s.build, s.buildKnown = binaries.ReadCargoBuild(s.path)
	return s
}

// findModels works out which tests entered a model. Loom logs those that go through loom::model
// and reach a checkpoint or their end; the others have to be asked.
func (p *loomProbe) findModels(ctx context.Context, s *suite, outcome probe.Outcome) {
	anyLogged := slices.ContainsFunc(s.calls, func(call invocation) bool { return len(call.Output.Models) > 0 })
	for _, call := range s.calls {
		if call.onlyLists() {
			continue
		}
		ran := slices.Concat(call.Output.Passed, call.Output.Failed)
		logged := map[string][]explored{}
		for _, model := range call.Output.Models {
			if len(ran) == 1 {
				model.Test = ran[0]
			}
			logged[model.Test] = append(logged[model.Test], model)
		}
		failed := call.Output.Failed
		var entered []string
		if !call.Output.Listed {
			entered, failed = p.entering(ctx, call, call.Args), panickedTests(outcome.Log)
		} else if silent := slices.DeleteFunc(ran, func(name string) bool {
			mayHide := !anyLogged || logged[""] != nil || slices.Contains(failed, name) || s.code.mayUseBuilder(name)
			return logged[name] != nil || !mayHide
		}); len(silent) > 0 {
			entered = p.entering(ctx, call, append([]string{"--include-ignored", "--exact"}, silent...))
		}
		s.addTests(call, logged, entered, failed)
	}
}

func (s *suite) addTests(call invocation, logged map[string][]explored, entered, failed []string) {
	// Uncaptured lines name no test. They are given to the first, so that they are counted once.
	if len(entered) > 0 && logged[""] != nil {
		first := max(slices.IndexFunc(entered, func(name string) bool { return !slices.Contains(failed, name) }), 0)
		logged[entered[first]] = append(logged[entered[first]], logged[""]...)
		delete(logged, "")
	}
	for name := range logged {
		entered = append(entered, name)
	}
	for _, name := range sortedSet(entered) {
		s.tests = append(s.tests, modelTest{name: name, call: call, failed: slices.Contains(failed, name), models: logged[name]})
	}
}

var (
	panicked     = lazyregexp.New(`thread '([^']+)'(?: \(\d+\))? panicked at `)
	panickedOnIt = lazyregexp.New(panicked.String() + "(?:.*\n)?.*invalid value for `LOOM_MAX_BRANCHES`")
)

// entering runs tests with a setting that makes Loom panic before a model's first step, and
// returns the names of those that did.
func (p *loomProbe) entering(ctx context.Context, call invocation, args []string) []string {
	var output bytes.Buffer
	_, _ = p.run(ctx, call, args, &output, // a run that fails finds no model, which fails the gate
		"LOOM_MAX_BRANCHES=none", "RUST_TEST_NOCAPTURE=1", "RUST_TEST_THREADS=1", "RUST_BACKTRACE=0", "LOOM_LOG")
	var names []string
	for _, match := range panickedOnIt.FindAllStringSubmatch(output.String(), -1) {
		names = append(names, match[1])
	}
	return names
}

// panickedTests names the failures of a binary that aborted before it could list them.
func panickedTests(log string) []string {
	var names []string
	for heading := range panicsIn(log) {
		names = append(names, panicked.FindStringSubmatch(heading)[1])
	}
	return names
}

func (p *loomProbe) ignoredTests(ctx context.Context, s *suite) []string {
	if !s.Harness {
		return nil
	}
	var output bytes.Buffer
	_, _ = p.run(ctx, s.calls[0], []string{"--list", "--ignored", "--format=terse"}, &output)
	var names []string
	for line := range strings.Lines(output.String()) {
		name, isTest := strings.CutSuffix(strings.TrimSpace(line), ": test")
		ran := slices.ContainsFunc(s.calls, func(call invocation) bool {
			return slices.Contains(call.Output.Passed, name) || slices.Contains(call.Output.Failed, name)
		})
		if isTest && !ran {
			names = append(names, name)
		}
	}
	return names
}
