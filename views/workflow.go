package views

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Workflow is a GitHub Actions workflow that runs a recorded job.
type Workflow struct {
	Record triage.Record
	// Action is racedesk's, as OWNER/REPO@REF.
	Action, Branch string
	// GoFile is the go.mod or go.work that names the project's Go, if it has one.
	GoFile string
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

var releaseTag = regexp.MustCompile(`@v\d+\.\d+\.\d+`)

// YAML gives the workflow's file.
func (w Workflow) YAML() []byte {
	record, out := &w.Record, &strings.Builder{}
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(out, strings.Repeat("  ", depth+3)+format+"\n", args...)
	}
	runner := "ubuntu-latest"
	if strings.HasPrefix(record.Platform, "darwin/") {
		runner = "macos-latest"
	}
	fmt.Fprintf(out, workflowHead, printable.YAMLWord(w.Branch), runner)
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
	if strings.Contains(strings.Join(record.Command, " "), "cargo nextest") {
		line(0, "- run: cargo install cargo-nextest --locked")
	}
	for _, command := range w.Build {
		line(0, "- run: %s", workflowValue(shellLine(command, record.Checkout.Root, `"$GITHUB_WORKSPACE"`)))
	}

	line(0, "- uses: %s", workflowValue(w.Action))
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
	flags := []string{"--timeout=20m"}
	if record.Marker != "" {
		flags = append(flags, "--marker="+record.Marker)
	}
	if record.Workload != nil {
		flags = append(flags, "--workload="+record.Workload.Name)
	}
	for pair := range slices.Chunk(record.Flags, 2) {
		flags = append(flags, strings.Join(pair, "="))
	}
	line(2, "flags: |")
	for _, flag := range flags {
		line(3, "%s", w.workspaceIn(oneLine(printable.Line(flag))))
	}
	return []byte(out.String())
}

// noExpression keeps GitHub from evaluating a text.
var noExpression = strings.NewReplacer("${{", "${{ '${{' }}")

func (w Workflow) workspaceIn(text string) string {
	return strings.Join(cutAtRoot(noExpression.Replace(text), w.Record.Checkout.Root), "${{ github.workspace }}")
}

func (w Workflow) withWorkspace(text string) string { return blockScalar(w.workspaceIn(text)) }

func workflowValue(text string) string { return blockScalar(noExpression.Replace(text)) }

// plainScalar is a command or a path that YAML takes as it is, outside braces.
var plainScalar = regexp.MustCompile(`^[A-Za-z][\w./-]*[ =/@][ !"$-9;-~]*[!"$-9;-~]$`)

func blockScalar(text string) string {
	if plainScalar.MatchString(text) || printable.YAMLWord(text) == text {
		return text
	}
	if strconv.CanBackquote(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
