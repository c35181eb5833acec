package probe

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// Options are the settings in GORACE or TSAN_OPTIONS, which one runtime reads.
type Options map[string]string

const (
	optionSeparators = " ,:\n\t\r"
	maxIncludeDepth  = 8
)

// ParseOptions reads options as the runtime does: the last value wins, a value may be quoted, and
// include= and include_if_exists= bring in files, which are found from dir.
func ParseOptions(text, dir string) Options {
	options := Options{}
	options.read(text, dir, 0)
	return options
}

func (o Options) read(text, dir string, depth int) {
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
			o[name] = value
		} else if included, err := os.ReadFile(From(dir, value)); err == nil && depth < maxIncludeDepth {
			o.read(string(included), dir, depth+1)
		}
	}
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

// Silencing lists the options that keep reports back, each named NAME=VALUE. The variable, such
// as GORACE, is for the message.
func (o Options) Silencing(variable string) []triage.Exclusion {
	var found []triage.Exclusion
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if option, known := silencers[name]; known && option.active(o[name]) {
			found = append(found, triage.Exclusion{
				Kind: triage.ExcludedByOption, Name: name + "=" + o[name],
				Concern: "in " + variable + " it " + option.effect,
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
