package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

var (
	shellBlock   = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$|^````sh\n(.*?)^````$")
	shownOutput  = regexp.MustCompile("(?ms)^```text\n(.*?)^```$")
	statedStatus = regexp.MustCompile(`(?m)^(.*) # exits (\d)$`)
)

func TestTutorial(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	script := "set -e\n"
	for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
		script += statedStatus.ReplaceAllString(block[1]+block[2], `status=0; $1 || status=$$?; test "$$status" = $2`)
	}
	// The script is given these folders in place of those that mktemp would leave behind.
	first, dir := filepath.Join(t.TempDir(), "prices"), t.TempDir()
	reader := testenv.Command{Dir: testenv.Root(), Env: []string{
		"PATH=" + filepath.Dir(testenv.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=tests", "GIT_AUTHOR_EMAIL=tests@example.com", "GIT_COMMITTER_NAME=tests", "GIT_COMMITTER_EMAIL=tests@example.com",
	}}
	output := reader.MustRun(t, "sh", "-c", "mktemp() { mkdir '"+first+"' 2>/dev/null && echo '"+first+"' || echo '"+dir+"'; }\n"+script)
	if len(regexp.MustCompile(`(?m)^verified`).FindAllString(output, -1)) != 2 {
		t.Errorf("not both parts of the tutorial end in a verified proof:\n%s", output)
	}
	for file, wants := range map[string][]string{
		"racedesk-out/packet.md": {"Snapshot", "no_deadlock"},
		"brief.md":               {"target.mu.Lock()", "func teller(", "No race detector"},
		"diagnosis.md":           {shownOutput.FindStringSubmatch(string(page))[1], "hypothesis"},
		"after.md":               {"higher.mu.Lock()", "Earlier schedule E1", "B:S1  locks account 1"},
	} {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q:\n%s", file, want, text)
			}
		}
	}
	t.Run("on the cluster page", func(t *testing.T) { diagnoseOnThePage(t, dir) })
}

// maskedAnalyst is scripted. It quotes line 59 as the brief spells it, and so in stand-ins.
const maskedAnalyst = `#!/bin/sh
brief=$(cat)
case "$brief" in *Transfer*|*ledger*) echo "the brief is not masked" >&2; exit 9;; esac
sed -e 's/ledger.go:5./a line/' -e '/^Quote/,$d' answer.md
echo "Quote: $(echo "$brief" | grep '^  59 | .*Lock')"
sed -n '/^Test:/,$p' answer.md
`

func diagnoseOnThePage(t *testing.T, dir string) {
	server := testenv.StartServer(t)
	testenv.WriteFiles(t, dir, map[string]string{"masked.sh": maskedAnalyst})
	user, racedesk := testenv.Command{Dir: dir, Env: server.Env()}, testenv.Binary(t)
	user.Run(t, racedesk, "upload", "--project", "acme/ledger", "racedesk-out")
	var clusters struct {
		Items []struct{ ID, Title, URL string }
	}
	server.GetJSON(t, "/api/v1/clusters?project=acme/ledger", &clusters)
	var id, url string
	for _, cluster := range clusters.Items {
		if strings.Contains(cluster.Title, "no_deadlock") {
			id, url = cluster.ID, cluster.URL
		}
	}
	asked := user.Run(t, racedesk, "brief", "--cluster", id, "--mask", "--key", "key.json", "--analyst", "./masked.sh", "--analyst", "echo It is fine.")
	if asked.Status != 1 || !strings.Contains(asked.Stdout, "target.mu.Lock()") || !strings.Contains(asked.Stderr, "not in the form") {
		t.Fatalf("one good and one bad analyst: %+v", asked)
	}
	if kept := regexp.MustCompile(`kept in (\S+):`).FindStringSubmatch(asked.Stderr); kept == nil || os.Remove(kept[1]) != nil {
		t.Errorf("the refused answer was not kept: %s", asked.Stderr)
	}

	b := browser.New(t)
	b.Open(server.SignInURL)
	if strings.Contains(b.URL(), "/signin") {
		b.Follow("main form button")
	}
	b.Open(url)
	b.Click(".fill-in summary")
	for name, text := range map[string]string{
		"title": "Two withdrawals pass one check", "pathA": "checks the balance\nwithdraws", "pathB": "withdraws it all",
		"schedule": "A:S1 -> B:S1 -> A:S2", "bad_state": "the balance is negative", "rule": "the lock is released after the check",
		"hazard": "check", "quote": "if b.Balance(from) < cents {",
	} {
		b.Type(".fill-in [name="+name+"]", text)
	}
	if status := b.Follow(".fill-in button"); status != 422 || !strings.Contains(b.Text("[role=alert]"), `no "Test:"`) {
		t.Fatalf("an answer with no test: %d %s", status, b.Text("main"))
	}
	b.Type(".fill-in [name=test]", "<-checked")
	b.Follow(".fill-in button")
	if got := b.Text("#compared"); !strings.Contains(got, "Unique to ./masked.sh") || !strings.Contains(got, "Unique to admin") {
		t.Errorf("the comparison reads %q", got)
	}
	lanes := `[...document.querySelectorAll('.diagnosis[open] .lanes td div')].map(step => step.parentNode.cellIndex).join('')`
	if got := browser.Evaluate[string](b, lanes); got != "010" {
		t.Errorf("the steps are in the lanes %q, want 010", got)
	}
	b.Resize(375, 800)
	if browser.Evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("the page is wider than a phone")
	}
}
