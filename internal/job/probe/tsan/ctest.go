package tsan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// ctestRun is what ctest kept of its last run in one build folder.
type ctestRun struct {
	build, log string
	tests      []*ctestTest
}

// ctestTest is one attempt at a test.
type ctestTest struct {
	name, dir string
	command   []string
	failed    bool
	// reported and failedByItself say what its output holds: a report, or a failed GoogleTest case.
	reported, failedByItself bool
	gtestPassed              int
	fixture                  bool
	// byStatus is true when it is known to pass just if its command exits with 0.
	byStatus bool
}

var (
	ctestHeading = lazyregexp.New(`^\d+/\d+ Test: (.*)`)
	quotedWord   = lazyregexp.New(`"([^"]*)"`)
)

// readCTestLogs looks for fresh logs above the programs that ran and the folders that the command names.
func (p *tsanProbe) readCTestLogs() []ctestRun {
	if len(p.processes) == 0 && p.unseen == 0 {
		return nil
	}
	starts := append(p.commandPaths(), p.job.Dir, filepath.Join(p.job.Dir, "build"))
	for _, proc := range p.processes {
		starts = append(starts, proc.path)
		if proc.seen != nil {
			starts = append(starts, proc.seen.dir)
		}
	}
	var runs []ctestRun
	visited := map[string]bool{".": true, "": true}
	for _, dir := range starts {
		for ; !visited[dir]; dir = filepath.Dir(dir) {
			visited[dir] = true
			// The name has a time stamp in dashboard mode, and ends in .tmp while ctest runs.
			temporary := filepath.Join(dir, "Testing", "Temporary")
			entries, _ := os.ReadDir(temporary)
			for _, entry := range entries {
				isLog := strings.HasPrefix(entry.Name(), "LastTest.log") || strings.HasPrefix(entry.Name(), "LastTest_")
				if info, err := entry.Info(); isLog && err == nil && info.ModTime().After(p.started) {
					log := filepath.Join(temporary, entry.Name())
					runs = append(runs, ctestRun{build: dir, log: log, tests: readCTestLog(log)})
				}
			}
		}
	}
	return runs
}

func readCTestLog(path string) []*ctestTest {
	var tests []*ctestTest
	test, inOutput := &ctestTest{}, false
	_ = probe.EachLine(path, func(line string) {
		line = strings.TrimRight(line, "\r\n")
		if inOutput {
			inOutput = !strings.HasSuffix(line, "<end of output>")
			test.reported = test.reported || strings.Contains(line, reportHeading)
			test.failedByItself = test.failedByItself || strings.Contains(line, "[  FAILED  ]")
			test.gtestPassed += gtestPassed(line)
			return
		}
		switch label, value, _ := strings.Cut(line, ": "); {
		case ctestHeading.MatchString(line):
			test = &ctestTest{name: value}
			tests = append(tests, test)
		case label == "Command":
			for _, word := range quotedWord.FindAllStringSubmatch(value, -1) {
				test.command = append(test.command, word[1])
			}
		case label == "Directory":
			test.dir = value
		case line == "Output:":
			inOutput = true
		case line == "Test Failed.":
			test.failed = true
		}
	})
	return slices.DeleteFunc(tests, func(test *ctestTest) bool { return len(test.command) == 0 || test.command[0] == "" })
}

// ctest runs ctest on a build from a folder of its own, so that the user's logs are left as they are.
func (p *tsanProbe) ctest(ctx context.Context, script string, output io.Writer, args ...string) bool {
	program, err := exec.LookPath("ctest")
	if err != nil || ctx.Err() != nil {
		return false
	}
	dir, err := os.MkdirTemp(p.job.Scratch, "ctest")
	if err != nil || os.WriteFile(filepath.Join(dir, "CTestTestfile.cmake"), []byte(script), 0o600) != nil {
		return false
	}
	for i, arg := range p.job.Command[:len(p.job.Command)-1] {
		if filepath.Base(p.job.Command[0]) == "ctest" && (arg == "-C" || arg == "--build-config") {
			args = append(args, arg, p.job.Command[i+1])
		}
	}
	status, err := p.job.Exec(ctx, probe.Program{Args: append([]string{program}, args...), Dir: dir, Env: p.job.UserEnv, Output: output})
	return err == nil && status == 0
}

func (run ctestRun) script() string { return fmt.Sprintf("subdirs([==[%s]==])\n", run.build) }

// readCTestProperties learns the options that the tests which ran were given, and which are fixtures.
func (p *tsanProbe) readCTestProperties(ctx context.Context) {
	for _, run := range p.ctests {
		var output bytes.Buffer
		var listing struct {
			Tests []struct {
				Name       string
				Properties []struct {
					Name  string
					Value json.RawMessage
				}
			}
		}
		if !p.ctest(ctx, run.script(), &output, "--show-only=json-v1") || json.Unmarshal(output.Bytes(), &listing) != nil {
			continue
		}
		byName := map[string]*ctestTest{}
		for _, test := range run.tests {
			byName[test.name] = test
		}
		for _, listed := range listing.Tests {
			test := byName[listed.Name]
			if test == nil {
				continue
			}
			test.byStatus = true
			for _, property := range listed.Properties {
				if slices.Contains([]string{"WILL_FAIL", "PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_RETURN_CODE"}, property.Name) {
					test.byStatus = false
				}
				var values []string
				if json.Unmarshal(property.Value, &values) == nil {
					p.applyProperty(test, property.Name, values)
				}
			}
		}
	}
}

func (p *tsanProbe) applyProperty(test *ctestTest, name string, values []string) {
	options := probe.Env(values).Get(variable)
	switch name {
	case "FIXTURES_SETUP", "FIXTURES_CLEANUP":
		test.fixture = true
	case "ENVIRONMENT_MODIFICATION":
		_, options, _ = strings.Cut(options, ":")
		fallthrough
	case "ENVIRONMENT":
		if options != "" {
			p.scripted = append(p.scripted, scriptedOptions{text: options, dir: test.dir, program: test.command[0]})
		}
	}
}
