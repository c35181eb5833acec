package action

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func actionlint(t *testing.T, name, workflow string) {
	t.Helper()
	outcome := testenv.Command{Dir: t.TempDir(), Stdin: strings.NewReader(workflow)}.Run(t, testenv.Tool(t, "actionlint"), "-no-color", "-")
	if outcome.Status != 0 {
		t.Errorf("%s:\n%s%s", name, outcome.Stdout, outcome.Stderr)
	}
}

var yamlBlock = regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")

func TestDocumentedWorkflowsPassActionlintAndUseRealInputs(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	must(t, err)
	readme, err := filepath.Glob(filepath.Join(testenv.Root(), "README*"))
	must(t, err)
	inputs, uses := readAction(t).Inputs, 0
	for _, page := range append(pages, readme...) {
		for _, block := range yamlBlock.FindAllStringSubmatch(read(t, page), -1) {
			var workflow struct {
				Jobs map[string]struct{ Steps []step }
			}
			if !regexp.MustCompile(`(?m)^ *jobs:`).MatchString(block[1]) || !strings.Contains(block[1], "runs-on") {
				continue
			}
			actionlint(t, page, block[1])
			must(t, yaml.Unmarshal([]byte(block[1]), &workflow))
			for _, job := range workflow.Jobs {
				for _, step := range job.Steps {
					if !strings.Contains(step.Uses, "/racedesk@") {
						continue
					}
					uses++
					for name := range step.With {
						if _, known := inputs[name]; !known {
							t.Errorf("%s: the action has no input %q", page, name)
						}
					}
				}
			}
		}
	}
	if uses == 0 {
		t.Error("no documented workflow uses the action")
	}
}

func TestTheProjectsWorkflowsPassActionlint(t *testing.T) {
	workflows, err := filepath.Glob(filepath.Join(testenv.Root(), ".github", "workflows", "*.yml"))
	if err != nil || len(workflows) == 0 {
		t.Fatal("there is no workflow", err)
	}
	testenv.Command{Dir: testenv.Root()}.MustRun(t, testenv.Tool(t, "actionlint"), append([]string{"-no-color"}, workflows...)...)
}

// The workflow's macOS and Windows jobs run this script.
func TestTheSmokeTestPasses(t *testing.T) {
	holds(t, testenv.Command{}.MustRun(t, testenv.Tool(t, "bash"), filepath.Join(testenv.Root(), ".ci", "smoke"), testenv.Binary(t)), "All passed.")
}

// actionlint reads only workflows, so the action's steps are put into one.
func TestTheActionsStepsPassActionlint(t *testing.T) {
	var action struct{ Runs struct{ Steps []any } }
	must(t, yaml.Unmarshal([]byte(read(t, testenv.Root(), "action.yml")), &action))
	type object = map[string]any
	inputs := object{}
	for name := range readAction(t).Inputs {
		inputs[name] = object{"type": "string"}
	}
	workflow, err := yaml.Marshal(object{
		"on":   object{"workflow_call": object{"inputs": inputs}},
		"jobs": object{"action": object{"runs-on": "ubuntu-latest", "steps": action.Runs.Steps}},
	})
	must(t, err)
	actionlint(t, "action.yml", string(workflow))
}
