package gorace

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/version"
	"github.com/racedesk/racedesk/triage"
)

const (
	// reuseFor is how long one clean run speaks for a package, and how long a report bars it from
	// reuse. A race that shows in some runs must not be hidden for good by one in which it did not.
	reuseFor = 7 * 24 * time.Hour
	// maxReusedOutput keeps the cache small.
	maxReusedOutput = 4 << 20
)

// cached holds the clean runs of one test binary, by the key of how it was started.
type cached map[string]cleanRun

// cleanRun is a complete, clean, instrumented run.
type cleanRun struct {
	From   triage.Reused
	Build  build
	Tally  tally
	Inputs inputs
	Digest string
	// Output is redacted. Profile is the coverage profile, if one was asked for.
	Output, Profile string
}

// reusable is a start of a test binary whose evidence can be kept.
type reusable struct {
	*hooks
	file, key string
	args      []string
	env       probe.Env
	output    bytes.Buffer
}

// runsAnew are the flags that ask for a run: they repeat, measure, write or draw lots.
var runsAnew = []string{
	"test.count", "test.shuffle", "test.bench", "test.fuzz", "test.list", "test.testlogfile", "test.trace", "test.artifacts",
	"test.cpuprofile", "test.memprofile", "test.blockprofile", "test.mutexprofile",
}

// runtimeVariables are read where no hook sees it.
var runtimeVariables = []string{"GORACE", "GODEBUG", "GOMAXPROCS", "GOGC", "GOMEMLIMIT", "GOTRACEBACK", "TZ", "ZONEINFO"}

func (h *hooks) cacheFile(name string) string { return filepath.Join(h.Cache, name+".json") }

// reusableStart returns nil for a start that must always run.
func (h *hooks) reusableStart(id string, args []string, env probe.Env) *reusable {
	asks := func(flag string) bool { values, _ := cutFlag(args, flag); return values != nil }
	counters, keyed := cutFlag(args[1:], "test.gocoverdir")
	// Under -coverpkg a profile takes in packages that the binary does not hold.
	_, alone := os.Stat(filepath.Join(last(counters), "metafiles.txt"))
	if id == "" || len(h.Own[execHook]) > 0 || slices.ContainsFunc(runsAnew, asks) || counters != nil && alone == nil {
		return nil
	}
	_, keyed = cutFlag(keyed, "test.coverprofile")
	dir, _ := os.Getwd()
	key := []any{version.Number, dir, keyed, asks("test.coverprofile"), runtime.NumCPU(), os.Geteuid()}
	for _, name := range runtimeVariables {
		key = append(key, env.Get(name))
	}
	start := &reusable{hooks: h, file: h.cacheFile(id), key: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", key))), args: args, env: env}
	// A job that starts the same again, as in a loop, is after another sample.
	if os.Mkdir(filepath.Join(h.Scratch, id+"-"+start.key), 0o700) != nil {
		return nil
	}
	return start
}

func isRecent(at time.Time) bool { age := time.Since(at); return age >= 0 && age < reuseFor }

// barFile is there for a package that reported a race, and holds the time.
func (h *hooks) barFile(pkg string) string {
	return h.cacheFile(fmt.Sprintf("raced-%x", sha256.Sum256([]byte(pkg))))
}

func (h *hooks) isBarred(pkg string) bool {
	var raced time.Time
	return slices.Contains(h.Reuse.Except, pkg) || readJSON(h.barFile(pkg), &raced) == nil && time.Since(raced) < reuseFor
}

// replay stands in for the binary if a clean run of it still holds.
func (r *reusable) replay() (*sighting, error) {
	var known cached
	_ = readJSON(r.file, &known) // A damaged file holds nothing.
	run := known[r.key]
	if !isRecent(run.From.At) || r.isBarred(run.Build.Package) || run.Inputs.digest(r.env) != run.Digest {
		return nil, nil
	}
	s, err := r.newSighting()
	if err != nil {
		return nil, err
	}
	s.Build, s.Tally, s.Reused, s.Ended = run.Build, run.Tally, &run.From, true
	s.noteOptions(r.env.Get("GORACE"), r.args[0])
	if profiles, _ := cutFlag(r.args, "test.coverprofile"); profiles != nil {
		err = os.WriteFile(last(profiles), []byte(run.Profile), 0o600)
	}
	_, _ = os.Stdout.WriteString(run.Output)
	return s, err
}

// save keeps a run if it can stand for later ones. If that fails, they run again.
func (r *reusable) save(s *sighting, began time.Time) {
	instrumented, _ := s.Build.verdict()
	t := s.Tally
	clean := s.Status == 0 && t.Hooked && t.Finished && !t.Reported && !s.Unread && len(t.failed()) == 0
	silenced := s.Options["suppressions"] != "" || s.Options.LogPath() != "" || len(s.Options.Silencing("GORACE")) > 0
	if !instrumented || !clean || silenced || r.isBarred(s.Build.Package) || r.output.Len() >= maxReusedOutput || callsC(r.args[0]) {
		return
	}
	read, checkable := readInputs(s.dir().file(gobuild.InputsFile), s.Dir, r.env, []string{r.Scratch, filepath.Dir(r.args[0])})
	run := cleanRun{From: r.Reuse.From, Build: s.Build, Tally: t, Inputs: read, Digest: read.digest(r.env)}
	redactor, err := redact.New(r.Redact, redact.EnvSecrets(r.env))
	// File times come from a clock that lags by up to a tick.
	if !checkable || run.Digest == "" || err != nil || read.changedSince(began.Add(-20*time.Millisecond), r.env) {
		return
	}
	// Others may read the cache, and these are of no use once redacted.
	if slices.ContainsFunc(slices.Concat(t.Passed, t.Skipped), func(test string) bool { return redactor.String(test) != test }) {
		return
	}
	run.From.Package, run.From.At, run.Output = s.Build.Package, began.UTC().Truncate(time.Second), redactor.String(r.shownOutput())
	if profiles, _ := cutFlag(r.args, "test.coverprofile"); profiles != nil {
		profile, unread := os.ReadFile(last(profiles))
		run.Profile, err = string(profile), unread
	}
	var known cached
	if readJSON(r.file, &known) != nil || known == nil {
		known = cached{}
	}
	maps.DeleteFunc(known, func(_ string, old cleanRun) bool { return !isRecent(old.From.At) })
	known[r.key] = run
	if text, unwritten := json.Marshal(known); errors.Join(err, unwritten) == nil {
		_ = atomicfile.Write(r.file, text)
	}
}

// shownOutput leaves out what go test keeps to itself of a package that passes, and so no one has seen.
func (r *reusable) shownOutput() string {
	if slices.ContainsFunc(r.args, func(arg string) bool { return arg == "-test.v=true" || arg == "-test.v=test2json" }) {
		return r.output.String()
	}
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(r.output.String())), func(line string) bool {
		return line != "PASS\n" && line != noTestsLine+"\n" && !strings.HasPrefix(line, "coverage: ")
	}), "")
}

// callsC reports whether a binary has cgo code beyond the standard library's lookups. The go command's id
// leaves out the libraries that such code links or loads, and no hook sees what it reads.
func callsC(binary string) bool {
	code, err := os.ReadFile(binary)
	for _, infix := range []string{"._Cfunc_", "._C2func_"} {
		pieces := bytes.Split(code, []byte(infix))
		for _, before := range pieces[:max(len(pieces)-1, 0)] {
			// The names of functions stand in a table, with NUL between them.
			if pkg := string(before[bytes.LastIndexByte(before, 0)+1:]); pkg != "net" && pkg != "os/user" {
				return true
			}
		}
	}
	return err != nil
}

// tidyCache bars the packages that raced, also in a run that reuses nothing, and drops what is too old.
func (p *goProbe) tidyCache(outcome probe.Outcome) {
	entries, err := os.ReadDir(p.hooks.Cache)
	if err != nil {
		return
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > reuseFor && filepath.Ext(entry.Name()) == ".json" {
			_ = os.Remove(filepath.Join(p.hooks.Cache, entry.Name()))
		}
	}
	raced := map[string]bool{}
	for _, conflict := range outcome.Conflicts {
		raced[conflict.Package] = true
	}
	for _, s := range p.sightings {
		// A script may have kept the package's name out of the log.
		if raced[s.Build.Package] || s.Tally.Reported {
			now, _ := json.Marshal(time.Now())
			_ = atomicfile.Write(p.hooks.barFile(s.Build.Package), now)
		}
	}
}

// openCache finds the folder also for a job that reuses nothing, whose races bar packages too.
func (p *goProbe) openCache() error {
	base, err := os.UserCacheDir()
	if err == nil {
		p.hooks.Cache = filepath.Join(base, "racedesk", "reuse")
	}
	if p.job.Reuse == nil {
		return nil
	}
	if err = errors.Join(err, os.MkdirAll(p.hooks.Cache, 0o700)); err != nil {
		return fmt.Errorf("--reuse has nowhere to keep its evidence: %w", err)
	}
	p.hooks.Reuse, p.hooks.Plan.Inputs = p.job.Reuse, true
	return nil
}
