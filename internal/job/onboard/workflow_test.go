package onboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestTheWorkflowHasWhatARunnerNeeds(t *testing.T) {
	const cache = "CMAKE_C_FLAGS:STRING=-fsanitize=thread\nSEAT:UNINITIALIZED=seat-4711\n"
	elsewhere := filepath.Join(t.TempDir(), "cc")
	if err := os.WriteFile(elsewhere, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, command string
		files         map[string]string
		record        triage.Record
		want, not     string
	}{
		{name: "a Go that cannot build racedesk", files: map[string]string{"go.mod": "go 1.20\r\n"}, want: "go-version: stable", not: "go.mod"},
		{name: "a module above the folder", files: map[string]string{"svc/go.mod": "go 1.21.0\n"}, record: triage.Record{Directory: "svc/a"}, want: "go-version-file: svc/go.mod"},
		{name: "a workspace", files: map[string]string{"go.mod": "go 1.22\n", "go.work": "go 1.25\n"}, want: "go-version-file: go.work"},
		{name: "a clone of another's project", record: triage.Record{Project: "upstream/shop"}, want: "repository: ${{ github.repository_owner }}/racedesk", not: "upstream"},
		{name: "the folder of proofs", want: "uses: ./.git/", not: ".git/racedesk\n"},
		{name: "a feature branch", want: "branches: [main]"},
		{name: "submodules", files: map[string]string{".gitmodules": ""}, want: "submodules: recursive"},
		{name: "gotestsum", command: "gotestsum -- -race", want: "go install gotest.tools/gotestsum"},
		{name: "gotestsum as a module's tool", command: "go tool gotestsum -- -race", want: "go tool", not: "go install"},
		{name: "nextest on a toolchain", command: "cargo +nightly nextest run", want: "cargo install cargo-nextest"},
		{name: "a long job", record: triage.Record{DurationMS: 30 * 60_000}, want: "--timeout=120m"},
		{name: "Windows", record: triage.Record{Platform: "windows/amd64"}, want: "windows-latest"},
		{name: "a tab in the marker", record: triage.Record{Marker: "ok\tall"}, want: `flags: "--timeout=20m\n--marker='ok\tall'"`},
		{
			name: "the workload's marker", files: map[string]string{".racedesk.yaml": "workloads: {a: {marker: done}}"},
			record: triage.Record{Marker: "done", WorkloadProfile: "a", Workload: &triage.Workload{Name: "a"}}, want: "--workload=a", not: "--marker",
		},
		{
			name: "files of this machine", command: "/bin/sh job.sh", want: "will not have lcov.info, " + elsewhere + ".",
			record: triage.Record{Flags: []string{"--lcov", "lcov.info"}, JobVariables: map[string]string{"CC": elsewhere}},
		},
		{
			name: "files in a home folder", command: "/home/user/bin/job", want: "will not have ~/gcc/cc, ~/bin/job.",
			record: triage.Record{JobVariables: map[string]string{"CC": "/Users/user/gcc/cc"}},
		},
		{
			name: "a build folder that the job does not configure", command: "cmake --build build --target test", record: triage.Record{Detector: "tsan"},
			files: map[string]string{"build/CMakeCache.txt": cache, ".racedesk.yaml": `redact: ['seat-\d+']`}, want: "cmake -S . -B build", not: "4711",
		},
		{
			name: "one that it does", command: "sh -c cmake -B build && cmake --build build", record: triage.Record{Detector: "tsan"},
			files: map[string]string{"build/CMakeCache.txt": cache}, want: "cmake -B build", not: "cmake -S",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkout := testenv.NewRepo(t, map[string]string{"README": ""})
			checkout.Git(t, "checkout", "-q", "-b", "feature")
			testenv.WriteFiles(t, checkout.Dir, c.files)
			repo, err := git.Open(t.Context(), checkout.Dir)
			if err != nil {
				t.Fatal(err)
			}
			c.record.Command = strings.Fields(c.command)
			c.record.Instrumentation = &triage.Instrumentation{Binaries: []triage.Binary{{Name: "build/app", Instrumented: true}}}
			proposal, err := Propose(t.Context(), Input{Verdict: triage.Verdict{Record: &c.record}, Root: repo.Root, Repo: repo})
			if err != nil || len(proposal.Changes) != 1 {
				t.Fatal(proposal, err)
			}
			got := string(proposal.Changes[0].After) + strings.Join(proposal.Notes, "\n")
			if !strings.Contains(got, c.want) || c.not != "" && strings.Contains(got, c.not) {
				t.Errorf("want %q and not %q in:\n%s", c.want, c.not, got)
			}
		})
	}
}
