package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const racyCounter = `package counter

import "testing"

var count int

func add(done chan<- bool) {
	count++
	done <- true
}

func TestCount(t *testing.T) {
	done := make(chan bool, 2)
	go add(done)
	go add(done)
	<-done
	<-done
}
`

func TestZippedRunFolderGetsTheVerdictThatRunGave(t *testing.T) {
	server, out := testenv.StartServer(t), t.TempDir()
	repo := testenv.NewRepo(t, map[string]string{"go.mod": "module example.com/counter\n\ngo 1.22\n"})
	for _, step := range []struct {
		source string
		status int
		result triage.Result
	}{
		{racyCounter, 1, triage.Failed},
		{strings.Replace(racyCounter, "count++", "_ = count", 1), 0, triage.Passed},
	} {
		repo.Commit(t, map[string]string{"counter_test.go": step.source, ".racedesk.yaml": "required_jobs:\n  race:\n"})
		expectCLI(t, testenv.Command{Dir: repo.Dir}, "run --job race --branch main --out "+out+" -- go test -race ./...", step.status)
		files := map[string]string{"evidence/replay.log": testenv.RaceLog("Push")}
		for _, name := range []string{"record.json", "output.log", "packet.md", "policy.yaml"} {
			text, err := os.ReadFile(filepath.Join(out, name))
			if err != nil {
				t.Fatal(err)
			}
			files["evidence/"+name] = string(text)
		}
		status, answer := server.Do(t, http.MethodPost, "/api/v1/runs?project=acme/counter", strings.NewReader(testenv.Zip(t, files)))
		var run triage.Run
		if err := json.Unmarshal([]byte(answer), &run); err != nil || status != http.StatusCreated || run.Result != step.result ||
			len(run.Reasons) != step.status || len(run.Logs) != 1 || len(run.Skipped) != 1 {
			t.Fatalf("%d %s", status, answer)
		}
		// The folder itself is the same upload, and the packet is the one that run wrote.
		expectCLI(t, testenv.Command{Env: server.Env()}, "upload --project acme/counter "+out, step.status, server.URL+run.Path())
		if packet := server.Get(t, "/api/v1/runs/"+run.ID.String()+"/packet"); packet != files["evidence/packet.md"] {
			t.Errorf("the server's packet is\n%s\nand run's is\n%s", packet, files["evidence/packet.md"])
		}
	}
	if policy := server.Get(t, "/api/v1/policy?project=acme/counter"); !strings.Contains(policy, "required_jobs") {
		t.Errorf("the policy is %s", policy)
	}
}
