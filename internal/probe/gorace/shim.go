package gorace

import (
	"errors"
	"fmt"
	"go/version"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/process"
	"github.com/racedesk/racedesk/internal/redact"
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

	// Ended is false if the hook was killed, or is still running.
	Ended   bool
	Status  int
	Seconds float64
	Tally   tally
	Reruns  []triage.Rerun
	// LogFiles are the log_path files whose reports are in the transcript.
	LogFiles []string
}

func (s *sighting) transcript() string { return s.Path + ".log" }

func (s *sighting) reportFiles() *reportFiles {
	return &reportFiles{dir: s.Path + ".reports", logPath: probe.From(s.Dir, s.Options.LogPath()), shown: map[string]int{}}
}

// runBinary is the exec hook. args are the binary and its arguments.
func (h *hooks) runBinary(args []string, env probe.Env) (process.Relayed, error) {
	s, err := h.sight(args, env)
	if err != nil {
		return process.Relayed{}, err
	}
	if s.Build.Test {
		// A go command that a test starts is the test's own business.
		env = h.uninstall(env)
	}
	if len(h.Cover) > 0 {
		return h.runCovered(s, args, env)
	}
	if err := writeJSON(s.Path, s); err != nil {
		return process.Relayed{}, err
	}
	if !s.Build.Test && !s.Build.Race {
		return process.Relay{Args: slices.Concat(h.Exec, args), Env: env}.Run()
	}

	began := time.Now()
	ended, err := h.watch(s, args, env)
	if err != nil {
		return ended, err
	}
	s.Ended, s.Status, s.Seconds = true, ended.Status, time.Since(began).Seconds()
	if h.Reruns && len(s.Tally.Raced) > 0 && !ended.Interrupted {
		if err := writeJSON(s.Path, s); err != nil {
			return ended, err
		}
		s.Reruns = h.rerun(s, args, env)
	}
	return ended, writeJSON(s.Path, s)
}

func (h *hooks) sight(args []string, env probe.Env) (*sighting, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	name := fmt.Sprintf("%020d-%d%s", time.Now().UnixNano(), os.Getpid(), sightingExtension)
	s := &sighting{Path: filepath.Join(h.Scratch, name), Hooks: h.Path, Dir: dir, Wrapped: len(h.Exec) > 0}
	if s.Build, err = readBuild(args[0]); err != nil {
		s.Unreadable = err.Error()
	}
	s.Build.Test = s.Build.Test || slices.Contains(args, "-test.paniconexit0")
	s.Build.Cover = s.Build.Cover || slices.ContainsFunc(args, hasPrefix("-test.gocoverdir="))
	inherited, _ := cutFlag(goFlags(env), "gcflags")
	s.Build.GCFlags = slices.Concat(s.Build.GCFlags, h.GCFlags, inherited)
	if module, root := moduleOf(dir); s.Build.Package == "" {
		below, _ := filepath.Rel(root, dir)
		s.Build.Module, s.Build.Package = module, path.Join(module, filepath.ToSlash(below))
	}
	s.FailFast = slices.Contains(args, "-test.failfast=true") || slices.Contains(args, "-test.failfast")
	s.noteOptions(env.Get("GORACE"), args[0])
	return s, nil
}

func (s *sighting) noteOptions(gorace, binary string) {
	s.GORACE, s.Options = gorace, probe.ParseOptions(gorace, s.Dir)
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
func (h *hooks) watch(s *sighting, args []string, env probe.Env) (process.Relayed, error) {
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

	reports, err := s.divertReports(&env)
	if err != nil {
		return process.Relayed{}, err
	}

	out := &output{tally: &s.Tally, console: os.Stderr, transcript: probe.AsText(transcript)}
	relay := process.Relay{Env: env, Stderr: out}
	if s.Build.Test {
		args, out.quiet = verbose(args, s.Build.GoVersion)
		out.console, relay.Stdout = os.Stdout, out
	}
	relay.Args = slices.Concat(h.Exec, args)
	out.before = func(line string) {
		s.lookBehindWrapper(args[0], env, line)
		if reports != nil {
			reports.showBefore(line, out)
		}
	}

	ended, err := relay.Run()
	out.flush()
	if reports != nil {
		s.LogFiles = reports.finish(out)
	}
	return ended, errors.Join(err, out.err, transcript.Close(), file.Close())
}

func (s *sighting) divertReports(env *probe.Env) (*reportFiles, error) {
	gorace := s.GORACE
	if s.Options["suppressions"] != "" {
		// A report that the detector hides leaves nothing but this count.
		gorace = probe.AppendOption(gorace, "print_suppressions", "1")
		env.Set("GORACE", gorace)
	}
	if s.Options.LogPath() == "" {
		return nil, nil
	}
	reports := s.reportFiles()
	env.Set("GORACE", probe.AppendOption(gorace, "log_path", reports.privatePath()))
	return reports, os.Mkdir(reports.dir, 0o700)
}

// lookBehindWrapper reads the GORACE that the user's own -exec gave the binary.
func (s *sighting) lookBehindWrapper(binary string, given probe.Env, line string) {
	if !s.Wrapped || s.Tally.Run > 0 && line != "PASS" {
		return
	}
	if actual := probe.Env(process.EnvironOf(binary)); actual != nil {
		s.Wrapped = false
		if actual.Get("GORACE") != given.Get("GORACE") {
			s.noteOptions(actual.Get("GORACE"), binary)
		}
	}
}

// verbose makes a test binary name its tests, which is the only way to learn of skipped ones.
// quiet is true when the user did not ask for that.
func verbose(args []string, goVersion string) (changed []string, quiet bool) {
	isVerbosity := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "-test.v" || name == "--test.v"
	}
	asked := last(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isVerbosity(arg) }))
	if asked != "" && !strings.HasSuffix(asked, "=false") {
		return args, false
	}
	rest := slices.DeleteFunc(slices.Clone(args[1:]), isVerbosity)
	if version.IsValid(goVersion) && version.Compare(goVersion, "go1.20") < 0 {
		return slices.Concat(args[:1], []string{"-test.v=true"}, rest), false
	}
	return slices.Concat(args[:1], []string{"-test.v=test2json"}, rest), true
}

func hasPrefix(prefix string) func(string) bool {
	return func(text string) bool { return strings.HasPrefix(text, prefix) }
}
