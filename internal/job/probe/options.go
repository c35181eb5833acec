package probe

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// Options are the settings in GORACE or TSAN_OPTIONS, which one runtime reads.
type Options map[string]string

const (
	optionSeparators = " ,:\n\t\r"
	// unreadInclude starts the key under which Options keep why an included file is unknown.
	unreadInclude = "include="
)

// Process is what the runtime knows of its own process as it reads its options. All but Dir may be unknown.
type Process struct {
	// Dir is its working folder, Name its first argument, and Path its executable.
	Dir, Name, Path string
	PID             int
}

// ParseOptions is Process.Options for a process of which only the folder is known.
func ParseOptions(text, dir string) Options { return Process{Dir: dir}.Options(text) }

// Options reads options as the runtime does: the last value wins, a value may be quoted, and
// include= and include_if_exists= bring in files. One that cannot be read is listed by Silencing.
func (p Process) Options(text string) Options {
	reader := optionReader{process: p, options: Options{}}
	reader.read(text)
	return reader.options
}

type optionReader struct {
	process  Process
	options  Options
	includes int
}

func (r *optionReader) read(text string) {
	for {
		text = strings.TrimLeft(text, optionSeparators)
		name, rest, found := strings.Cut(text, "=")
		if !found {
			return
		}
		name = name[strings.LastIndexAny(name, optionSeparators)+1:]
		var value string
		value, text = cutValue(rest)
		if name != "include" && name != "include_if_exists" {
			r.options[name] = value
		} else if err := r.include(value); err != nil && (name == "include" || !errors.Is(err, fs.ErrNotExist)) {
			r.options[unreadInclude+value] = err.Error()
		}
	}
}

func (r *optionReader) include(pattern string) error {
	const mostIncludes = 64
	if r.includes++; r.includes > mostIncludes {
		return errors.New("the files include each other")
	}
	name, err := r.process.expand(pattern)
	if err != nil {
		return err
	}
	path := From(r.process.Dir, name)
	// A pipe or a device, or /proc/self, would not give racedesk what it gave the process.
	if info, err := os.Stat(path); strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/fd/") ||
		err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return errors.New("it is not a regular file")
	}
	text, err := os.ReadFile(path)
	r.read(string(text))
	return err
}

var placeholder = lazyregexp.New(`%[bdp]`)

// expand fills in the program's name, its folder and the process ID.
func (p Process) expand(pattern string) (name string, err error) {
	name = placeholder.ReplaceAllStringFunc(pattern, func(mark string) string {
		switch {
		case mark == "%b" && p.Name != "":
			return filepath.Base(p.Name)
		case mark == "%d" && p.Path != "":
			return filepath.Dir(p.Path) + "/"
		case mark == "%p" && p.PID != 0:
			return strconv.Itoa(p.PID)
		}
		err = errors.New("it is not known what " + mark + " stood for")
		return mark
	})
	return name, err
}

func cutValue(text string) (value, rest string) {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		value, rest, _ = strings.Cut(text[1:], text[:1])
		return value, rest
	}
	if end := strings.IndexAny(text, optionSeparators); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// AppendOption returns text with one more option, which overrides an earlier one of that name.
func AppendOption(text, name, value string) string {
	switch {
	case strings.Contains(value, `"`):
		value = "'" + value + "'"
	case value == "" || strings.ContainsAny(value, optionSeparators+"'"):
		value = `"` + value + `"`
	}
	return strings.TrimLeft(text+" "+name+"="+value, optionSeparators)
}

// From returns where a path leads when it is opened in dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

type silencer struct {
	active func(value string) bool
	effect string
}

var silencers = map[string]silencer{
	"report_bugs":                    {isOff, "turns every report off"},
	"report_atomic_races":            {isOff, "hides races between atomic and plain accesses"},
	"detect_deadlocks":               {isOff, "hides lock-order inversions"},
	"report_mutex_bugs":              {isOff, "hides misuse of mutexes"},
	"report_destroy_locked":          {isOff, "hides the destruction of locked mutexes"},
	"report_thread_leaks":            {isOff, "hides thread leaks"},
	"report_signal_unsafe":           {isOff, "hides unsafe calls in signal handlers"},
	"ignore_interceptors_accesses":   {isOn, "hides races in calls such as memcpy"},
	"ignore_noninstrumented_modules": {isOn, "hides races in calls from libraries that are not instrumented"},
	"force_seq_cst_atomics":          {isOn, "hides races that weak atomics allow"},
	"io_sync":                        {above(1), "makes all I/O order threads, which hides races"},
	"flush_memory_ms":                {above(0), "makes the detector forget accesses"},
	"memory_limit_mb":                {above(0), "makes the detector forget accesses"},
}

func isOff(value string) bool { return value == "0" || value == "no" || value == "false" }
func isOn(value string) bool  { return value == "1" || value == "yes" || value == "true" }

func above(limit int) func(string) bool {
	return func(value string) bool {
		number, err := strconv.Atoi(value)
		return err == nil && number > limit
	}
}

// Silencing lists the options that keep reports back, or may, each named NAME=VALUE. The variable, such
// as GORACE, is for the message.
func (o Options) Silencing(variable string) []triage.Exclusion {
	var found []triage.Exclusion
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if option, known := silencers[name]; known && option.active(o[name]) {
			found = append(found, triage.Exclusion{
				Kind: triage.ExcludedByOption, Name: name + "=" + o[name],
				Concern: "in " + variable + " it " + option.effect,
			})
		} else if strings.HasPrefix(name, unreadInclude) {
			found = append(found, triage.Exclusion{
				Kind: triage.ExcludedByOption, Name: name,
				Concern: "in " + variable + " it may silence the detector, and cannot be read (" + o[name] + "): keep the file until the command ends",
			})
		}
	}
	return found
}

// LogPath returns the prefix of the files that reports go to, or "" if they go to the console.
func (o Options) LogPath() string {
	if path := o["log_path"]; path != "stderr" && path != "stdout" {
		return path
	}
	return ""
}

// On reports whether a switch is set.
func (o Options) On(name string) bool { return isOn(o[name]) }
