package onboard

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/views"
)

const workflowFile = ".github/workflows/racedesk.yml"

// noOwner is no valid name on GitHub, so nobody else's code can ever run under it.
const noOwner = "YOUR_ORG"

var callsRacedesk = regexp.MustCompile(`(?m)^[^#\n]*(racedesk@|racedesk"? (run|hunt)\b)`)

func (p *proposer) addWorkflow(ctx context.Context) error {
	tree := os.DirFS(p.Root)
	workflows, others := glob(tree, ".github/workflows/*.y*ml"), glob(tree, ".gitlab-ci.yml", ".buildkite/*.y*ml")
	for _, name := range slices.Concat(workflows, others) {
		if text, _ := os.ReadFile(filepath.Join(p.Root, name)); name == workflowFile || callsRacedesk.Match(text) {
			return nil
		}
	}
	switch {
	case len(workflows) == 0 && len(others) > 0:
		p.note("No GitHub workflow was written, as the project has %s. Make the command below a job there, and keep racedesk-out as its artifact.", others[0])
		return nil
	case !p.Job.Instrumentation.Proven() && !p.Job.IsStress():
		p.note("No workflow was written, as this run was not instrumented. Mend that, run it again, and then 'racedesk init'.")
		return nil
	}

	workflow := views.Workflow{Record: p.Job, Action: p.Action, Branch: "main"}
	if p.Repo != nil {
		workflow.Branch = cmp.Or(p.Repo.DefaultBranch(ctx), workflow.Branch)
	}
	if workflow.Action == "" {
		owner, _, _ := strings.Cut(p.Job.Project, "/")
		workflow.Action = cmp.Or(owner, noOwner) + "/racedesk@main"
		p.note("The workflow takes the action from %s. Push a clone of racedesk there, or name yours with --action.", workflow.Action)
	}
	for _, name := range []string{path.Join(p.Job.Directory, "go.mod"), "go.mod", "go.work"} {
		if workflow.GoFile == "" && len(glob(tree, name)) > 0 {
			workflow.GoFile = name
		}
	}
	if p.Job.Detector == string(parsers.TSan) {
		p.addBuild(ctx, &workflow)
	}
	change, err := p.file(workflowFile)
	if err != nil {
		return err
	}
	change.After = workflow.YAML()
	if bytes.Contains(change.After, []byte("[REDACTED]")) {
		p.note("The job's command held a secret. In the workflow, put one of the repository's secrets in the place of [REDACTED].")
	}
	return nil
}

// addBuild repeats CMake's builds of the programs that ran. Of any other build a run shows nothing.
func (p *proposer) addBuild(ctx context.Context, workflow *views.Workflow) {
	if slices.ContainsFunc(strings.Fields(strings.Join(p.Job.Command, " ")), buildTool.MatchString) {
		return
	}
	configured, unknown := map[string]bool{}, ""
	for _, binary := range p.Job.Instrumentation.Binaries {
		dir := cmakeFolder(p.Root, binary.Name)
		switch {
		case dir == "" && !p.inRepository(ctx, binary.Name):
			unknown = cmp.Or(unknown, binary.Name)
		case dir != "" && !configured[dir]:
			configured[dir] = true
			workflow.Build = append(workflow.Build, cmakeCommands(p.Root, dir)...)
		}
	}
	if unknown != "" {
		p.note("Unless the job's command builds %s, add the steps that do to the workflow.", unknown)
	}
}

// buildTool matches what configures a build by itself.
var buildTool = regexp.MustCompile(`^(cmake|meson|bazel|cargo|gcc|g\+\+|clang(\+\+)?)(-\d+)?$`)

func glob(tree fs.FS, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(tree, pattern)
		names = append(names, found...)
	}
	return names
}
