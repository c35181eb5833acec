// Package action runs the shell steps of action.yml for real, with this file in the place of GitHub's runner.
package action

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

type step struct {
	ID, If, Uses, Run string
	Dir               string `yaml:"working-directory"`
	Env, With         map[string]string
}

type definition struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []step }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func readAction(t *testing.T) (action definition) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(read(t, testenv.Root(), "action.yml")), &action))
	return action
}

// runner holds what outlives a job.
type runner struct {
	action definition
	source string
	cache  map[string]string
}

// job is one use of the action, and then what came of it.
type job struct {
	dir string
	env []string
	// values are those of expressions, such as "inputs.run".
	values map[string]string

	status                 int
	built                  bool
	log, summary           string
	artifactName, artifact string
}

var expression = regexp.MustCompile(`\$\{\{ (.+?) }}`)

func (j *job) expand(text string) string {
	return expression.ReplaceAllStringFunc(text, func(found string) string { return j.values[expression.FindStringSubmatch(found)[1]] })
}

// wanted knows the conditions that the action has: always(), and comparisons by !=, joined by &&.
func (j *job) wanted(t *testing.T, condition string) bool {
	t.Helper()
	condition, always := strings.CutPrefix(condition, "always() && ")
	for term := range strings.SplitSeq(condition, " && ") {
		if name, value, ok := strings.Cut(term, " != "); ok && j.values[name] == strings.Trim(value, "'") {
			return false
		} else if !ok && term != "" {
			t.Fatalf("unknown condition %q", term)
		}
	}
	return always || j.status == 0
}

// hosted is the test by which upload-artifact tells GitHub's own hosts from an Enterprise Server.
func (j *job) hosted() bool {
	address, _ := url.Parse(probe.Env(j.env).Get("GITHUB_SERVER_URL"))
	host := strings.ToLower(address.Hostname())
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com") || strings.HasSuffix(host, ".localhost")
}

func (r *runner) run(t *testing.T, j job) job {
	t.Helper()
	temp := t.TempDir()
	j.values = maps.Clone(j.values)
	for name, input := range r.action.Inputs {
		j.values["inputs."+name] = cmp.Or(j.values["inputs."+name], input.Default)
	}
	for _, step := range r.action.Runs.Steps {
		if !j.wanted(t, step.If) {
			continue
		}
		key, path := j.expand(step.With["key"]), j.expand(step.With["path"])
		switch used, _, _ := strings.Cut(step.Uses, "@"); used {
		case "":
			r.shell(t, &j, step, temp)
		case "actions/cache/save":
			r.cache[key], j.built = path, true
		case "actions/cache/restore":
			if kept := r.cache[key]; kept != "" {
				must(t, os.MkdirAll(filepath.Dir(path), 0o750))
				must(t, os.Link(kept, path))
				j.values["steps."+step.ID+".outputs.cache-hit"] = "true"
			}
		case "actions/upload-artifact":
			if !j.hosted() {
				t.Error("upload-artifact fails on Enterprise Server")
			}
			j.artifactName, j.artifact = j.expand(step.With["name"]), path
		default:
			t.Fatalf("unknown action %s", step.Uses)
		}
	}
	return j
}

func (r *runner) shell(t *testing.T, j *job, step step, temp string) {
	t.Helper()
	files := t.TempDir()
	testenv.WriteFiles(t, files, map[string]string{"script": j.expand(step.Run), "output": "", "summary": ""})
	env := append([]string{
		"GITHUB_ACTION_PATH=" + r.source, "RUNNER_TEMP=" + temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
		"GITHUB_OUTPUT=" + filepath.Join(files, "output"), "GITHUB_STEP_SUMMARY=" + filepath.Join(files, "summary"),
	}, j.env...)
	for name, value := range step.Env {
		env = append(env, name+"="+j.expand(value))
	}
	outcome := testenv.Command{Dir: filepath.Join(j.dir, j.expand(step.Dir)), Env: env}.
		Run(t, testenv.Tool(t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", filepath.Join(files, "script"))
	j.status, j.log, j.summary = cmp.Or(j.status, outcome.Status), j.log+outcome.Stdout+outcome.Stderr, j.summary+read(t, files, "summary")
	for line := range strings.Lines(read(t, files, "output")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		j.values["steps."+step.ID+".outputs."+name] = value
	}
}

// obeyed gives the lines of the log that GitHub's runner would act on.
func (j *job) obeyed() string {
	var commands, resume string
	for line := range strings.Lines(j.log) {
		line = strings.TrimSpace(line)
		if resume != "" {
			if line == resume {
				resume = ""
			}
		} else if token, stops := strings.CutPrefix(line, "::stop-commands::"); stops {
			resume = "::" + token + "::"
		} else if strings.HasPrefix(line, "::") || strings.Contains(line, "##[") {
			commands += line + "\n"
		}
	}
	return commands
}
