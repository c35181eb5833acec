package gate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestReproduceSendsItsPlanToTheCluster(t *testing.T) {
	t.Parallel()
	// The race fires without the plan if the writer is slow, or FIRST takes away the lock that orders the two.
	server, repo := testenv.StartServer(t), testenv.NewRepo(t, map[string]string{"go.mod": "module shop\n\ngo 1.26\n", "shop_test.go": `package shop

import (
	"os"
	"sync"
	"testing"
	"time"
)

func TestStock(t *testing.T) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	stock := 0
	wg.Go(func() {
		mu.Lock()
		stock++
		mu.Unlock()
	})
	time.Sleep(10 * time.Millisecond)
	if os.Getenv("FIRST") == "" {
		mu.Lock()
		mu.Unlock()
	}
	t.Log(stock)
	wg.Wait()
}
`})
	repo.Git(t, "remote", "add", "origin", "https://example.com/acme/shop.git")
	racedesk := func(env string, status int, args ...string) string {
		t.Helper()
		got := testenv.Command{Dir: repo.Dir, Env: append(server.Env(), env)}.Run(t, testenv.Binary(t), append(append(args, "--"), goTest()...)...)
		if got.Status != status {
			t.Fatalf("%v: %+v, want status %d", args, got, status)
		}
		return got.Stderr
	}
	racedesk("FIRST=1", 1, "run")
	saved := filepath.Join(t.TempDir(), "stock.json")
	wantText(t, racedesk("RACEDESK_TOKEN=not-the-token", 0, "reproduce", "--save", saved, "racedesk-out"), "the plan is in "+saved+", and was not stored")
	if err := os.Remove(saved); err != nil {
		t.Fatal(err)
	}
	wantText(t, racedesk("FIRST=", 0, "reproduce", "--save", saved, "racedesk-out"), "stored on its cluster", "/clusters/1")
	local, err := os.ReadFile(saved)
	if fetched := server.Get(t, "/api/v1/clusters/1/plan"); err != nil || fetched != string(local) {
		t.Errorf("the server has\n%s\nand the file (%v)\n%s", fetched, err, local)
	}
}
