package onboard

import (
	"bytes"
	"cmp"
	"context"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/views"
)

const workflowFile = ".github/workflows/racedesk.yml"

var callsRacedesk = lazyregexp.New(`(?m)^[^#\n]*(racedesk@|uses: *\./\S*racedesk\b|racedesk"? (run|hunt)\b)`)

func (p *proposer) addWorkflow(ctx context.Context) error {
	tree := os.DirFS(p.Root)
	workflows, others := glob(tree, ".github/workflows/*.y*ml"), glob(tree, ".gitlab-ci.yml", ".buildkite/*.y*ml")
	for _, name := range slices.Concat(workflows, others) {
		if text, _ := os.ReadFile(filepath.Join(p.Root, name)); name == workflowFile || callsRacedesk.Match(text) {
			if p.Action != "" && !bytes.Contains(text, []byte(p.Action)) {
				p.note("--action was not used, as there is %s already. Name the action there, or delete that file and run this again.", name)
			}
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

	workflow := views.Workflow{Record: p.Job, Action: p.Action, Branch: "main", Submodules: len(glob(tree, ".gitmodules")) > 0}
	// As a flag, the workload's own marker would override each later one.
	if workload, _ := p.policy.WorkloadFor(p.Job.WorkloadProfile, ""); workload != nil && workload.Marker == p.Job.Marker {
		workflow.Record.Marker = ""
	}
	if p.Repo != nil {
		workflow.Branch = cmp.Or(p.Repo.DefaultBranch(ctx), workflow.Branch)
	}
	if workflow.Action == "" {
		p.note("racedesk has no public address, so the workflow takes it from the repository racedesk of whichever account owns this one on GitHub. " +
			"Push a clone of racedesk there, as a public repository. For a private one, or another name, give --action OWNER/REPO@REF.")
	}
	workflow.GoFile = goFile(tree, p.Job.Directory)
	if p.Job.Detector == string(parsers.TSan) {
		p.addBuild(ctx, &workflow)
	}
	change, err := p.file(workflowFile)
	if err != nil {
		return err
	}
	change.After = workflow.YAML()
	p.noteLocalFiles(ctx, change.After)
	if bytes.Contains(change.After, []byte("[REDACTED]")) {
		p.note("The job's command or variables held what may be a secret. In the workflow, put the value, or one of the repository's secrets, in the place of [REDACTED].")
	}
	return nil
}

var goLine = lazyregexp.New(`(?m)^go\s+(\S+)`)

// goFile gives the file that sets the Go of a folder. It gives none for a Go too old to fetch the one that builds racedesk.
func goFile(tree fs.FS, dir string) string {
	for _, name := range []string{"go.work", "go.mod"} {
		for at, more := path.Clean(dir), fs.ValidPath(path.Clean(dir)); more; at, more = path.Dir(at), at != "." {
			if text, err := fs.ReadFile(tree, path.Join(at, name)); err == nil {
				if line := goLine.FindSubmatch(text); line == nil || version.Compare("go"+string(line[1]), "go1.21") < 0 {
					return ""
				}
				return path.Join(at, name)
			}
		}
	}
	return ""
}

var (
	absolutePath = lazyregexp.New(`(?:[ =:,']|-[IL])(/[\w.+@-]+/[\w./+@-]+)`)
	systemPath   = lazyregexp.New(`^/(usr/)?(bin|dev|include|lib|proc|share)/`)
	// homePath is what redaction leaves of a file in a home folder, in a variable or in a command.
	homePath = lazyregexp.New(`(?:"\$HOME"|(?:[ =:,']|-[IL])/(?:home|Users)/` + redact.AnyUser + `)(/[\w./+@-]+)`)
)

// noteLocalFiles names what the workflow needs and a fresh checkout lacks.
func (p *proposer) noteLocalFiles(ctx context.Context, workflow []byte) {
	var local []string
	for pair := range slices.Chunk(p.Job.Flags, 2) {
		name := pair[len(pair)-1]
		if pair[0] == "--lcov" || pair[0] != "--binary" && !filepath.IsAbs(name) && !p.inRepository(ctx, path.Join(p.Job.Directory, name)) {
			local = append(local, name)
		}
	}
	for _, match := range homePath.FindAllStringSubmatch(string(workflow), -1) {
		local = lists.Add(local, "~"+match[1])
	}
	for _, match := range absolutePath.FindAllStringSubmatch(homePath.ReplaceAllString(string(workflow), ""), -1) {
		if _, err := os.Stat(match[1]); err == nil && !systemPath.MatchString(match[1]) {
			local = lists.Add(local, match[1])
		}
	}
	if len(local) > 0 {
		p.note("A runner will not have %s. Add a step to the workflow that makes each, or take it out.", strings.Join(local, ", "))
	}
}

// addBuild repeats CMake's builds of the programs that ran. Of any other build a run shows nothing.
func (p *proposer) addBuild(ctx context.Context, workflow *views.Workflow) {
	if buildTool.MatchString(usesBuild.ReplaceAllString(strings.Join(p.Job.Command, " "), "")) {
		return
	}
	redactor, _ := redact.New(p.policy.Redact, redact.EnvSecrets(os.Environ())) // the policy has checked its patterns
	configured, unknown := map[string]bool{}, ""
	for _, binary := range p.Job.Instrumentation.Binaries {
		dir := cmakeFolder(p.Root, binary.Name)
		switch {
		case dir == "" && !p.inRepository(ctx, binary.Name):
			unknown = cmp.Or(unknown, binary.Name)
		case dir != "" && !configured[dir]:
			configured[dir] = true
			for _, command := range cmakeCommands(p.Root, dir) {
				workflow.Build = append(workflow.Build, redactor.Args(command))
			}
		}
	}
	if unknown != "" {
		p.note("Unless the job's command builds %s, add the steps that do to the workflow.", unknown)
	}
}

var (
	// buildTool matches what configures a build by itself, unless usesBuild does too.
	buildTool = lazyregexp.New(`(^|[\s;&])(cmake|meson|bazel|cargo|gcc|g\+\+|clang(\+\+)?)(-\d+)?(\s|$)`)
	usesBuild = lazyregexp.New(`cmake +(--build|-E)|meson +(test|compile)`)
)

func glob(tree fs.FS, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(tree, pattern)
		names = append(names, found...)
	}
	return names
}
