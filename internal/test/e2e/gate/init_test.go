package gate_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

const workflowFile = ".github/workflows/racedesk.yml"

type workflowStep struct {
	Uses, Run string
	Env, With map[string]string
}

// lintedSteps gives those of the workflow that init wrote.
func (d desk) lintedSteps() []workflowStep {
	d.t.Helper()
	testenv.Command{Dir: d.Dir}.MustRun(d.t, testenv.Tool(d.t, "actionlint"), "-no-color", workflowFile)
	var workflow struct {
		Jobs map[string]struct{ Steps []workflowStep }
	}
	if err := yaml.Unmarshal([]byte(d.read(workflowFile)), &workflow); err != nil {
		d.t.Fatal(err)
	}
	return workflow.Jobs["race"].Steps
}

func TestInitTakesACMakeProjectToAPassingGate(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "cmake")
	const rules = "# Ours.\n\n# The count is only shown.\nrace:^restock$\n\n\nrace:^retired$\n"
	files := pairs("app.c", tsanSources["app.c"], "tsan.supp", rules, ".gitignore", "build\n", "CODEOWNERS", "* @acme/stock\n",
		"CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(app C)\noption(TSAN \"\")\nadd_executable(app app.c)\n"+
			"if(TSAN)\ntarget_compile_options(app PRIVATE -g -fsanitize=thread)\ntarget_link_options(app PRIVATE -fsanitize=thread)\nendif()\n")
	d := newDesk(t, files)
	wantText(t, d.sh(2, "racedesk init"), "racedesk-out holds no run")
	d.sh(3, `cmake -B build -DTSAN=ON && cmake --build build && TSAN_OPTIONS="suppressions=$(pwd -P)/tsan.supp" racedesk run -- build/app race`)
	wantText(t, d.sh(1, "racedesk suppressions review --fail-on draft"), "Rule tsan.supp:4: race:^restock$", "it has no owner")
	wantText(t, d.sh(2, "racedesk init --yes --expires 2001-01-01"), "not in the future")

	shown := d.sh(3, "racedesk init --owner @acme/shop --action acme/racedesk@v1.2.3")
	wantText(t, shown, "+# owner: @acme/shop\n", "Nothing was saved")
	if changed := d.Git(t, "status", "--porcelain"); changed != "" {
		t.Fatalf("without --yes it wrote %s", changed)
	}
	saved := d.sh(0, strings.Replace(d.quoted(shown, "racedesk init"), "REASON", "Unused.", 1))
	wantText(t, d.sh(0, saved[strings.LastIndex(saved, "run:\n")+5:]), "1 rule matched nothing in this run, which a rare race can also cause: race:^retired$.")
	if kept := d.sh(0, "grep -v '^# [a-z-]*: ' tsan.supp"); kept != rules {
		t.Errorf("the file's own lines are now %q", kept)
	}
	d.sh(0, "racedesk suppressions review --fail-on any")
	wantText(t, d.sh(0, "racedesk init --yes"), "There is nothing to write.")

	// The workflow's own steps pass in a fresh checkout.
	files["tsan.supp"] = d.read("tsan.supp")
	fresh := newDesk(t, files)
	for _, step := range d.lintedSteps() {
		if strings.HasPrefix(step.Run, "cmake") {
			fresh.sh(0, step.Run)
		} else if step.Uses == "acme/racedesk@v1.2.3" {
			fresh.env = append(fresh.env, "TSAN_OPTIONS="+strings.ReplaceAll(step.Env["TSAN_OPTIONS"], "${{ github.workspace }}", fresh.Dir))
			fresh.sh(0, "racedesk run "+strings.TrimSpace(step.With["flags"])+" -- "+step.With["run"])
		}
	}
	wantText(t, fresh.read("racedesk-out/packet.md"), "other than those suppressed")
}

func TestInitInventsNoReasonAndExcusesNoRace(t *testing.T) {
	t.Parallel()
	const draft = "# Copyright Acme\n\nrace:store.Bump\n"
	d := newDesk(t, goModule(racyTest, "racedesk.supp", draft, "CODEOWNERS", "* @acme/stock\n"))
	d.Git(t, "remote", "add", "origin", "https://github.example/acme/shop.git")
	d.sh(1, `cd store && GOFLAGS=-tags=a racedesk run --out ../out --job 'race: 1' --marker 'a:  #b --c' -- go test -race -vet=off -run 'Racy|${{ x }}'`)
	wantText(t, d.sh(3, "racedesk init --yes out"), "Still needed: --reason for race:store.Bump in racedesk.supp", "racedesk suppressions adopt",
		"`racedesk init --yes out --reason REASON`")
	wantText(t, d.sh(2, "racedesk init --yes out --reason REASON"), "put the real reason")
	wantText(t, d.sh(2, "racedesk suppressions adopt --yes --owner OWNER out"), "put the real owner")
	if rules := d.read("racedesk.supp"); rules != draft {
		t.Errorf("the rules are now %q", rules)
	}
	steps := d.lintedSteps()
	job := steps[len(steps)-1]
	wantText(t, steps[1].With["go-version-file"]+" "+job.Uses+" "+job.Env["GOFLAGS"]+" "+job.With["working-directory"], "go.mod ./"+steps[2].With["path"]+" -tags=a store")
	wantText(t, job.With["run"]+job.With["flags"], `-run 'Racy|${{ '${{' }} x }}'`, "\n--marker='a:  #b --c'\n")
	wantText(t, job.With["job"], "race: 1")
	d.sh(3, "mv "+workflowFile+" .github/workflows/renamed.yml && racedesk init --yes out --action acme/racedesk@v1 2>said")
	wantText(t, d.read("said"), "--action was not used, as there is .github/workflows/renamed.yml")
}

func TestAFileAloneIsListedAndItsExpiryAnnounced(t *testing.T) {
	t.Parallel()
	d := newDesk(t, goModule(racyTest, "ci/known.supp", bumpRule(5), ".racedesk.yaml", "suppressions: ci/known.supp\n"))
	got := d.sh(0, "racedesk run -- go test -race -vet=off ./...")
	if wantText(t, got, "1 rule will soon expire", "race:store.Bump on 20"); strings.Contains(got, "matched nothing") {
		t.Errorf("the rule matched:\n%s", got)
	}
	wantText(t, d.sh(0, "cd store && racedesk suppressions list"), "../ci/known.supp:5  active  @acme/payments")
	wantText(t, d.sh(1, "racedesk suppressions review --fail-on expiring --format json"), `"kind": "expiring"`)
	wantText(t, d.sh(2, "racedesk suppressions review --fail-on stale"), "a file does not show")
	d.sh(2, "racedesk suppressions list --suppressions missing.supp")
}
