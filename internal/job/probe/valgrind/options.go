package valgrind

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// output is where Valgrind's options send a process's reports. Its zero value is a place that cannot be read.
type output struct {
	// file is as the option has it, and descriptor is the number of one that the process inherits.
	file, descriptor string
	xml              bool
	// quiet is true if a clean run writes nothing.
	quiet bool
}

// readOptions follows Valgrind: its files come first, then the variable, and the last word wins.
func readOptions(tool string, args []string, dir string, env probe.Env) (out output, program string) {
	home, _ := os.ReadFile(filepath.Join(env.Get("HOME"), ".valgrindrc"))
	own, _ := os.ReadFile(filepath.Join(dir, ".valgrindrc"))
	words := strings.Fields(string(home) + " " + env.Get("VALGRIND_OPTS") + " " + string(own))
	if slices.Contains(args, "--command-line-only=yes") {
		words = nil
	}
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			program = filepath.Base(arg)
			break
		}
		words = append(words, arg)
	}
	plain, xml, inXML, verbosity := output{descriptor: "2"}, output{xml: true}, false, 1
	for _, word := range words {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--"), tool+":"), "=")
		switch name {
		case "-q", "quiet":
			verbosity--
		case "-v", "verbose":
			verbosity++
		case "xml":
			inXML = value == "yes"
		case "log-file", "log-fd", "log-socket":
			plain = outputOf(name, value)
		case "xml-file", "xml-fd", "xml-socket":
			xml = outputOf(name, value)
			xml.xml = true
		}
	}
	if inXML {
		return xml, program
	}
	plain.quiet = verbosity < 1
	return plain, program
}

var descriptorFile = lazyregexp.New(`^/(?:dev|proc/self)/fd/(\d+)$`)

func outputOf(option, value string) output {
	switch {
	case strings.HasSuffix(option, "-fd"):
		return output{descriptor: value}
	case strings.HasSuffix(option, "-socket"):
		return output{}
	case value == "/dev/stdout":
		return output{descriptor: "1"}
	case value == "/dev/stderr":
		return output{descriptor: "2"}
	case descriptorFile.MatchString(value):
		return output{descriptor: filepath.Base(value)}
	}
	return output{file: value}
}

var placeholder = lazyregexp.New(`%(?:[pn%]|q\{[^}]*\})`)

// expand gives the path of the process's own file, and a pattern for those of the processes that it forks.
func expand(file string, pid int, dir string, env probe.Env) (own, forked string) {
	fill := func(process, number string) string {
		return probe.From(dir, placeholder.ReplaceAllStringFunc(file, func(text string) string {
			switch text {
			case "%p":
				return process
			case "%n":
				return number
			case "%%":
				return "%"
			}
			return env.Get(text[len("%q{") : len(text)-1])
		}))
	}
	return fill(strconv.Itoa(pid), "1"), fill("[0-9]*", "[0-9]*")
}
