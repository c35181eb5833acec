package gorace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

const sightingExtension = ".sighting"

// sighting is what the exec hook saw of one process.
type sighting struct {
	// Path is the file that holds the sighting. Its other files start with the same name.
	Path string
	// Hooks tells which go test started the process.
	Hooks string
	Dir   string
	Build build
	// Unreadable says why there is no Build.
	Unreadable string

	GORACE  string
	Options probe.Options
	// Rules is the text of RulesPath, which a script may remove before the run ends.
	RulesPath, Rules string
	// Wrapped is true while the user's own -exec may have changed GORACE unseen.
	Wrapped  bool
	FailFast bool
	// MaySkip is true for a binary that may have skipped its tests without a word.
	MaySkip bool

	// Launch is set where the binary is kept for further runs.
	Launch *launch

	// Reused is set where an earlier run stands in for this one.
	Reused *triage.Reused

	// Ended is false if the hook was killed, or is still running.
	Ended   bool
	Status  int
	Seconds float64
	Tally   tally
	Reruns  []triage.Rerun
	// Shown counts the bytes of each report file that are in the transcript.
	Shown map[string]int
	// Unread is true when there is a report file that cannot be read.
	Unread bool
	// LogFiles are the user's log_path files, whose reports are in the transcript.
	LogFiles []string
}

func (s *sighting) dir() processDir { return processDir(s.Path + ".process") }

func (s *sighting) transcript() string { return s.Path + ".log" }

// runBinary is the exec hook. args are the binary and its arguments.
func (h *hooks) runBinary(args []string, env probe.Env) (process.Relayed, error) {
	made := readLink(args[0])
	start := h.reusableStart(made.id, args, h.uninstall(env))
	if start != nil {
		if s, err := start.replay(); err != nil {
			return process.Relayed{}, err
		} else if s != nil {
			return process.Relayed{}, writeJSON(s.Path, s)
		}
	}
	if ended, err := made.finish(h, args[0]); err != nil || ended.Status != 0 {
		return ended, err
	}
	return h.runLinked(args, env, start)
}

// runLinked takes a start that may be nil.
func (h *hooks) runLinked(args []string, env probe.Env, start *reusable) (process.Relayed, error) {
	s, err := h.sight(args, env)
	if err != nil {
		return process.Relayed{}, err
	}
	if s.Build.Test {
		// A go command that a test starts is the test's own business.
		env = h.uninstall(env)
	} else {
		// A program that go run starts may be a test runner.
		env = h.withGoHook(env)
	}
	if err := errors.Join(h.keep(s, args, env), writeJSON(s.Path, s)); err != nil {
		return process.Relayed{}, err
	}
	if s.Launch != nil && h.BuildOnly {
		return process.Relayed{}, nil
	}
	if !s.Build.Test && !s.Build.Race {
		return process.Relay{Args: slices.Concat(h.Own[execHook], args), Env: env}.Run()
	}

	began := time.Now()
	ended, err := h.watch(s, args, env, start)
	if err != nil {
		return ended, err
	}
	s.Ended, s.Status, s.Seconds = true, ended.Status, time.Since(began).Seconds()
	if start != nil && !ended.Interrupted {
		start.save(s, began)
	}
	if len(s.Tally.Raced) > 0 && !ended.Interrupted {
		if err := writeJSON(s.Path, s); err != nil {
			return ended, err
		}
		s.Reruns = h.ownFailures(s, args, env)
	}
	if ended.Status != 0 && !ended.Interrupted && h.excused(s, args) {
		ended = process.Relayed{}
	}
	return ended, writeJSON(s.Path, s)
}

func (h *hooks) newSighting() (*sighting, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	name := fmt.Sprintf("%020d-%d%s", time.Now().UnixNano(), os.Getpid(), sightingExtension)
	return &sighting{Path: filepath.Join(h.Scratch, name), Hooks: h.Path, Dir: dir, Wrapped: len(h.Own[execHook]) > 0, Shown: map[string]int{}}, nil
}

func (h *hooks) sight(args []string, env probe.Env) (*sighting, error) {
	s, err := h.newSighting()
	if err != nil {
		return nil, err
	}
	if s.Build, err = readBuild(args[0]); err != nil {
		s.Unreadable = err.Error()
	}
	s.Build.Test = s.Build.Test || slices.Contains(args, "-test.paniconexit0")
	s.Build.Cover = s.Build.Cover || slices.ContainsFunc(args, hasPrefix("-test.gocoverdir="))
	s.Build.checkCounters(args[0])
	inherited, _ := cutFlag(goFlags(env), "gcflags")
	s.Build.GCFlags = slices.Concat(s.Build.GCFlags, inherited)
	if module, root := moduleOf(s.Dir); s.Build.Package == "" {
		below, _ := filepath.Rel(root, s.Dir)
		s.Build.Module, s.Build.Package = module, path.Join(module, filepath.ToSlash(below))
	}
	s.FailFast = slices.Contains(args, "-test.failfast=true") || slices.Contains(args, "-test.failfast")
	s.noteOptions(env.Get("GORACE"), args[0])
	return s, nil
}

func (s *sighting) noteOptions(gorace, binary string) {
	s.GORACE, s.Options = gorace, probe.Process{Dir: s.Dir, Name: binary, Path: binary}.Options(gorace)
	s.RulesPath, s.Rules = "", ""
	if rules := s.Options["suppressions"]; rules != "" {
		for _, dir := range []string{s.Dir, filepath.Dir(binary)} {
			if text, err := os.ReadFile(probe.From(dir, rules)); err == nil {
				s.RulesPath, s.Rules = probe.From(dir, rules), string(text)
				return
			}
		}
	}
}

// watch runs the binary, with its output going to the console and to the transcript.
func (h *hooks) watch(s *sighting, args []string, env probe.Env, start *reusable) (process.Relayed, error) {
	redactor, err := redact.New(h.Redact, redact.EnvSecrets(env))
	if err != nil {
		return process.Relayed{}, err
	}
	file, err := os.Create(s.transcript())
	if err != nil {
		return process.Relayed{}, err
	}
	transcript := redactor.Writer(file)
	process.SurviveClosedOutput()
	if err := s.dir().make(h); err != nil {
		return process.Relayed{}, err
	}
	env = s.environment(env)

	out := &output{tally: &s.Tally, console: os.Stderr, transcript: probe.AsText(transcript)}
	relay := process.Relay{Args: slices.Concat(h.Own[execHook], args), Env: env, Stderr: out}
	if s.Build.Test {
		out.console, relay.Stdout, relay.Grace = os.Stdout, out, waitDelay(args)
	}
	if start != nil {
		// Without the file the binary lists nothing, and its run is not kept.
		_ = os.WriteFile(s.dir().file(gobuild.InputsFile), nil, 0o600)
		out.console = io.MultiWriter(&probe.Bounded{Writer: &start.output, Left: maxReusedOutput}, out.console)
	}
	// Looking is slow, and the binary lingers for a second after its last line.
	lines := 0
	out.before = func(line string) {
		if lines++; s.Wrapped && (lines <= 3 || s.Tally.Finished) {
			if actual := probe.Env(process.EnvironOf(args[0])); actual != nil {
				s.noteActual(actual.Get("GORACE"), env, args[0])
			}
		}
		s.showReportsBefore(line, out)
	}

	ended, err := relay.Run()
	out.flush()
	s.finishReports(out)
	gorace, unread := s.Tally.readEvents(s.dir())
	if s.Tally.Hooked {
		s.noteActual(gorace, env, args[0])
	} else if s.Build.Test && !s.Tally.Started {
		s.MaySkip = canSkip(args[0])
	}
	return ended, errors.Join(err, unread, out.err, transcript.Close(), file.Close())
}

// waitDelay is how long go test waits for a child that holds the output of a test binary which has exited.
func waitDelay(args []string) time.Duration {
	timeouts, _ := cutFlag(args, "test.timeout")
	timeout, _ := time.ParseDuration(last(timeouts))
	return max(5*time.Second, timeout/10)
}

// environment has the reports of a binary's children go to its folder. Its hooks see to that once it has
// started. With none, or where the user asks for files, its own reports go there too.
func (s *sighting) environment(env probe.Env) probe.Env {
	gorace := s.GORACE
	if s.Options["suppressions"] != "" {
		// A report that the detector hides leaves nothing but this count.
		gorace = probe.AppendOption(gorace, "print_suppressions", "1")
	}
	if s.Build.Race && (s.Options.LogPath() != "" || !s.Wrapped && (!s.Build.Test || !s.Build.Hooked)) {
		// The hook in os/exec knows this spelling.
		gorace = strings.TrimSpace(gorace + ` log_path="` + s.dir().logPath() + `"`)
	}
	if gorace != s.GORACE {
		env = env.With("GORACE", gorace)
	}
	return env.With(gobuild.DirVariable, string(s.dir()))
}

// noteActual takes the GORACE that the binary really got, which the user's own -exec may have changed.
func (s *sighting) noteActual(gorace string, given probe.Env, binary string) {
	if s.Wrapped && !slices.Equal(strings.Fields(gorace), strings.Fields(given.Get("GORACE"))) {
		s.noteOptions(gorace, binary)
	}
	s.Wrapped = false
}

func hasPrefix(prefix string) func(string) bool {
	return func(text string) bool { return strings.HasPrefix(text, prefix) }
}
