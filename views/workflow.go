package views

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Workflow is a GitHub Actions workflow that runs a recorded job.
type Workflow struct {
	Record triage.Record
	// Action is racedesk's, as OWNER/REPO@REF. Without one, it comes from the account that the workflow runs in.
	Action, Branch string
	// GoFile is the go.mod or go.work that names the project's Go, if it has one.
	GoFile     string
	Submodules bool
	// Build holds the commands that come before the job.
	Build [][]string
}

const workflowHead = `name: races
on:
  pull_request:
  merge_group:
  push:
    branches: [%s]
permissions:
  contents: read
  checks: write
  pull-requests: write
jobs:
  race:
    runs-on: %s
    steps:
      - uses: actions/checkout@v6
`

// ownAction is where the account's copy of racedesk is checked out. Below .git it is no part of the tree under test.
// actions/checkout empties the folder, so it is not .git/racedesk, which holds proofs.
const ownAction = ".git/racedesk-action"

var releaseTag = lazyregexp.New(`@v\d+\.\d+\.\d+`)

// YAML gives the workflow's file.
func (w Workflow) YAML() []byte {
	record, out := &w.Record, &strings.Builder{}
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(out, strings.Repeat("  ", depth+3)+format+"\n", args...)
	}
	runner := "ubuntu-latest"
	switch system, _, _ := strings.Cut(record.Platform, "/"); system {
	case "darwin":
		runner = "macos-latest"
	case "windows":
		runner = "windows-latest"
	}
	fmt.Fprintf(out, workflowHead, printable.YAMLWord(w.Branch), runner)
	if w.Submodules {
		line(1, "with: {submodules: recursive}")
	}
	switch {
	case w.GoFile != "":
		line(0, "- uses: actions/setup-go@v6")
		line(1, "with:")
		line(2, "go-version-file: %s", workflowValue(w.GoFile))
	case !releaseTag.MatchString(w.Action):
		line(0, "# Away from a release's tag, the action builds racedesk.")
		line(0, "- uses: actions/setup-go@v6")
		line(1, "with: {go-version: stable, cache: false}")
	}
	if record.Detector == string(parsers.TSan) && runner == "ubuntu-latest" {
		line(0, "# ThreadSanitizer cannot start under the runner's own setting.")
		line(0, "- run: sudo sysctl vm.mmap_rnd_bits=28")
	}
	for _, install := range installs {
		if install.call.MatchString(strings.Join(record.Command, " ") + " ") {
			line(0, "- run: %s", install.command)
		}
	}
	for _, command := range w.Build {
		line(0, "- run: %s", workflowValue(shellLine(command, record.Checkout.Root, `"$GITHUB_WORKSPACE"`)))
	}

	if w.Action == "" {
		// "uses" takes no expression, and any name written out could be a stranger's.
		line(0, "# To take racedesk from elsewhere, delete this step, and have the next one use OWNER/REPO@REF.")
		line(0, "- name: Get this account's public copy of racedesk")
		line(1, "uses: actions/checkout@v6")
		line(1, "with:")
		line(2, "repository: ${{ github.repository_owner }}/racedesk")
		line(2, "path: %s", ownAction)
		line(2, "persist-credentials: false")
		line(0, "- uses: ./%s", ownAction)
	} else {
		line(0, "- uses: %s", workflowValue(w.Action))
	}
	if variables := jobVariables(record); len(variables) > 0 {
		line(1, "env:")
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			line(2, "%s: %s", name, w.withWorkspace(variables[name]))
		}
	}
	line(1, "with:")
	line(2, "run: %s", workflowValue(shellLine(record.Command, record.Checkout.Root, `"$GITHUB_WORKSPACE"`)))
	if record.Directory != "" {
		line(2, "working-directory: %s", workflowValue(record.Directory))
	}
	if record.Job != "" {
		line(2, "job: %s", workflowValue(record.Job))
	}
	if flags := w.flags(); strings.ContainsFunc(strings.Join(flags, ""), func(r rune) bool { return !strconv.IsPrint(r) }) {
		line(2, "flags: %q", strings.Join(flags, "\n"))
	} else {
		line(2, "flags: |")
		for _, flag := range flags {
			line(3, "%s", flag)
		}
	}
	return []byte(out.String())
}

// flags gives one a line, quoted so that the action does not split it.
func (w Workflow) flags() (lines []string) {
	// A runner is slower than a desk, and has no build cache.
	const leastMinutes, slower = 20, 4
	minutes := max(leastMinutes, slower*time.Duration(w.Record.DurationMS)*time.Millisecond/time.Minute)
	flags := []string{"--timeout", fmt.Sprintf("%dm", minutes)}
	if w.Record.Marker != "" {
		flags = append(flags, "--marker", w.Record.Marker)
	}
	if w.Record.Workload != nil {
		flags = append(flags, "--workload", w.Record.Workload.Name)
	}
	for pair := range slices.Chunk(append(flags, w.Record.Flags...), 2) {
		value := strings.ReplaceAll(pair[len(pair)-1], "\n", " ")
		lines = append(lines, pair[0]+"="+w.workspaceIn(printable.ShellWord(value)))
	}
	return lines
}

// installs are the test runners that GitHub's machines lack.
var installs = []struct {
	call    *lazyregexp.Regexp
	command string
}{
	{lazyregexp.New(`\bcargo( \+\S+)? nextest\b`), "cargo install cargo-nextest --locked"},
	{lazyregexp.New(`(^|(?:[;&|]|-c|=\S*) +)gotestsum `), "GOTOOLCHAIN=auto go install gotest.tools/gotestsum@latest"},
}

// noExpression keeps GitHub from evaluating a text.
var noExpression = strings.NewReplacer("${{", "${{ '${{' }}")

func (w Workflow) workspaceIn(text string) string {
	return strings.Join(cutAtRoot(noExpression.Replace(text), w.Record.Checkout.Root), "${{ github.workspace }}")
}

func (w Workflow) withWorkspace(text string) string { return blockScalar(w.workspaceIn(text)) }

func workflowValue(text string) string { return blockScalar(noExpression.Replace(text)) }

// plainScalar is a command or a path that YAML takes as it is, outside braces.
var plainScalar = lazyregexp.New(`^[A-Za-z][\w./-]*[ =/@][ !"$-9;-~]*[!"$-9;-~]$`)

func blockScalar(text string) string {
	if plainScalar.MatchString(text) || printable.YAMLWord(text) == text {
		return text
	}
	if strconv.CanBackquote(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
