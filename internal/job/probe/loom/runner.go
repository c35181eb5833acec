package loom

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

// RunnerCommand is the subcommand that must call RunBinary.
const RunnerCommand = "cargo-runner"

// noReruns is the setting for --no-reruns.
const noReruns = "no-reruns"

// invocation is one start of a binary, as RunBinary records it.
type invocation struct {
	Binary, Dir  string
	Runner, Args []string
	// Env holds only Loom's variables and what Cargo gives a test.
	Env probe.Env
	binaries.Loom
	// Resumed is true when LOOM_CHECKPOINT_FILE existed beforehand.
	Resumed bool
	Output  transcript
	// Aborted are the tests whose conflicts made the binary abort. It is set only if the others are then run again.
	Aborted []string
}

// hostTriples are the targets whose binaries run on this machine as they are.
func hostTriples() []string {
	arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	switch runtime.GOOS {
	case "darwin":
		return []string{arch + "-apple-darwin"}
	case "windows":
		return []string{arch + "-pc-windows-msvc", arch + "-pc-windows-gnu"}
	}
	return []string{arch + "-unknown-linux-gnu", arch + "-unknown-linux-musl"}
}

func installRunner(job *probe.Job) error {
	// Cargo splits the variable at white space, and knows no quoting.
	self := job.Self
	if strings.ContainsAny(self, " \t") {
		self = filepath.Join(job.Scratch, filepath.Base(job.Self))
		if err := os.Symlink(job.Self, self); err != nil {
			return err
		}
	}
	if err := saveExcuses(job); err != nil {
		return err
	}
	common := url.Values{"dir": {job.Scratch}}
	if job.NoReruns {
		common.Set(noReruns, "1")
	}
	for _, triple := range hostTriples() {
		variable := "CARGO_TARGET_" + strings.ToUpper(strings.ReplaceAll(triple, "-", "_")) + "_RUNNER"
		settings := url.Values{"target": {triple}, "next": {job.Env.Get(variable)}}
		job.Env.Set(variable, self+" "+RunnerCommand+" "+common.Encode()+"&"+settings.Encode())
	}
	// The command may be a test binary itself, which no Cargo would start through the runner.
	if loom, _ := binaries.ReadLoom(probe.From(job.Dir, job.Command[0])); loom.Models && loom.Harness {
		job.Command = append([]string{job.Self, RunnerCommand, common.Encode()}, job.Command...)
	}
	return nil
}

// RunBinary runs a binary for Cargo, records it, and ends this process the way the binary ended,
// unless its only failures are excused conflicts.
// The arguments are the settings from installRunner, the binary, and its own arguments.
func RunBinary(args []string) error {
	if len(args) < 2 {
		return errors.New(RunnerCommand + " is only for racedesk run to use")
	}
	settings, err := url.ParseQuery(args[0])
	if err != nil {
		return fmt.Errorf("%s settings: %w", RunnerCommand, err)
	}
	env := probe.Env(os.Environ())
	call := invocation{Args: args[2:], Env: slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !isKept(entry) })}
	if call.Dir, err = os.Getwd(); err != nil {
		return err
	}
	call.Binary = probe.From(call.Dir, args[1])
	if call.Runner = strings.Fields(settings.Get("next")); len(call.Runner) == 0 {
		call.Runner = configuredRunner(call.Dir, env.Get("CARGO_HOME"), settings.Get("target"))
	}
	call.Loom, _ = binaries.ReadLoom(call.Binary) // starting it gives the better error
	if file := env.Get("LOOM_CHECKPOINT_FILE"); file != "" {
		_, err := os.Stat(file)
		call.Resumed = err == nil
	}
	// The job goes on only if each part of the binary's tests passes or is excused.
	var failure *process.Relayed
	for more := true; more; {
		part := call
		record := filepath.Join(settings.Get("dir"), rand.Text()+".json")
		ended, err := part.run(args[1], env, record)
		if err != nil {
			return err
		}
		more = false
		if part.listens() && ended.Status != 0 && !ended.Interrupted && !settings.Has(noReruns) {
			if call.Args, more = part.goOnAfterAbort(record + copySuffix); part.Aborted != nil {
				ended = process.Relayed{Status: statusFailed}
				if err := part.save(record); err != nil {
					return err
				}
			}
		}
		if ended.Status != 0 && (!part.listens() || !part.isExcused(ended, record+copySuffix)) {
			failure = &ended
		}
	}
	if failure != nil {
		failure.Exit()
	}
	return nil
}

func (c *invocation) listens() bool { return c.Models && !c.onlyLists() }

// run starts the binary by the name that Cargo gave, and records it.
func (c *invocation) run(name string, env probe.Env, record string) (process.Relayed, error) {
	if err := c.save(record); err != nil {
		return process.Relayed{}, err
	}
	relay := process.Relay{Args: slices.Concat(c.Runner, []string{name}, c.Args), Env: env}
	if !c.listens() {
		return relay.Run()
	}
	copied, err := os.Create(record + copySuffix)
	if err != nil {
		return process.Relayed{}, err
	}
	errorsCopied, err := os.Create(record + errorsSuffix)
	if err != nil {
		return process.Relayed{}, err
	}
	filter := c.listenTo(&relay, &cappedWriter{w: copied, left: longestCopy}, &cappedWriter{w: errorsCopied, left: longestCopy})
	ended, err := relay.Run()
	c.Output = filter.finish()
	err = errors.Join(err, copied.Close(), errorsCopied.Close(), c.save(record))
	if ended.Status == 0 {
		_ = os.Remove(record + copySuffix) // it is read only for a failure
	} else {
		err = errors.Join(err, joinCopies(record))
	}
	_ = os.Remove(record + errorsSuffix)
	return ended, err
}

func isKept(entry string) bool {
	return slices.ContainsFunc([]string{
		"LOOM_", "CARGO_MANIFEST_DIR=", "CARGO_PKG_NAME=", "CARGO_BIN_EXE_", "OUT_DIR=",
		"LD_LIBRARY_PATH=", "DYLD_FALLBACK_LIBRARY_PATH=", "RUST_MIN_STACK=",
	}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}

func (c *invocation) onlyLists() bool { return slices.Contains(c.Args, "--list") }

// listenTo makes the binary tell what its models did, and keeps the extra text from the user.
func (c *invocation) listenTo(relay *process.Relay, copied, errorsCopied io.Writer) *outputFilter {
	env := probe.Env(relay.Env)
	filter := &outputFilter{out: io.MultiWriter(copied, os.Stdout), keepLog: env.Get("LOOM_LOG") != ""}
	env.Set("LOOM_LOG", strings.TrimPrefix(env.Get("LOOM_LOG")+",loom::model=info", ","))
	// Locations cost next to nothing since Loom takes them from the compiler, and a backtrace is
	// the one sign that an assertion failed inside a model.
	env.Set("LOOM_LOCATION", "1")
	if env.Get("RUST_BACKTRACE") != "full" {
		env.Set("RUST_BACKTRACE", "1")
	}
	structured := slices.ContainsFunc(c.Args, func(arg string) bool {
		format := strings.TrimPrefix(arg, "--format=")
		return format == "json" || format == "junit"
	})
	if c.Harness && !structured && !slices.Contains(c.Args, "--show-output") {
		relay.Args = slices.Insert(relay.Args, len(c.Runner)+1, "--show-output")
		filter.hideSuccesses = true
	}
	relay.Env, relay.Stdout, relay.Stderr = env, filter, io.MultiWriter(errorsCopied, os.Stderr)
	stdout, _ := os.Stdout.Stat()
	if stderr, _ := os.Stderr.Stat(); os.SameFile(stdout, stderr) {
		relay.Stderr = filter // one pipe keeps their order
	}
	return filter
}

// save replaces the record in one step, since a timeout may end this process at any time.
func (c *invocation) save(path string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
