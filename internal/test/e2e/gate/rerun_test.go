package gate_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

var testsAlone = regexp.MustCompile("To run its tests alone.*\n\n```sh\n(.*)\n")

// rerunsAlone pastes the packet's command, which must report the race again and run no test that leaves the file "other".
func rerunsAlone(t *testing.T, got outcome) {
	t.Helper()
	match := testsAlone.FindStringSubmatch(got.packet)
	if match == nil {
		t.Fatalf("the packet has no command for the race:\n%s", got.packet)
	}
	other := filepath.Join(got.repo.Dir, "other")
	if err := os.Remove(other); err != nil {
		t.Fatal(err)
	}
	line := strings.Replace(match[1], "racedesk run", `"$0" run`, 1)
	again := testenv.Command{Dir: got.repo.Dir}.Run(t, "sh", "-c", line, testenv.Binary(t))
	if _, err := os.Stat(other); err == nil || again.Status != 1 || !strings.Contains(again.Stdout+again.Stderr, "finding: data race") {
		t.Errorf("%s ran another test, or missed the race:\n%s%s", match[1], again.Stdout, again.Stderr)
	}
}

func TestARacesCommandRerunsItsTestAlone(t *testing.T) {
	t.Parallel()
	goFiles := goModule(`
func TestRaces(t *testing.T) { collide() }

func TestRacesNot(t *testing.T) { _ = os.WriteFile("../other", nil, 0o600) }
`, "Makefile", "test:\n\tgo test -race ./...\n")
	cFiles := map[string]string{
		"app.c":               tsanSources["app.c"],
		"CTestTestfile.cmake": "add_test(stock.races ./app race)\nadd_test(stock-races touch other)\n",
		"suite.cc": `#include <gtest/gtest.h>
#include <unistd.h>
#include <thread>
int stock;
TEST(Stock_Room, Races) { std::thread t([] { stock++; }); usleep(300000); stock++; t.join(); }
TEST(Stock, Other) { fclose(fopen("other", "w")); }`,
	}
	build := func(script string) func(*testing.T, testenv.Repo) {
		return func(t *testing.T, repo testenv.Repo) { testenv.Command{Dir: repo.Dir}.MustRun(t, "sh", "-c", script) }
	}
	found := codes(triage.CodeFinding)
	runRows(t, []row{
		{name: "go test", files: goFiles, command: []string{"go", "test", "-race", "-run", "Races", "./..."}, want: found, check: rerunsAlone},
		{name: "go under make", tools: []string{"make"}, files: goFiles, command: []string{"make", "test"}, want: found, check: rerunsAlone},
		{
			name: "ctest", tools: []string{"gcc", "ctest"}, files: cFiles, before: build("gcc -g -fsanitize=thread app.c -o app"),
			command: []string{"ctest", "-R", "stock"}, want: found, allow: codes(triage.CodeTestFailed), check: rerunsAlone,
		},
		{
			name: "GoogleTest in a script", tools: []string{"g++"}, files: cFiles, before: build("g++ -g -fsanitize=thread suite.cc -lgtest -lgtest_main -o suite"),
			script: "./suite", want: found, check: rerunsAlone,
		},
	})
}
