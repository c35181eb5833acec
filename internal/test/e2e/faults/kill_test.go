package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

var (
	kills = flag.Int("kills", 5, "how often TestKillUnderLoad kills a server that is taking uploads")
	seed  = flag.Uint64("seed", 1, "the seed of the uploads and of the moments of the kills")
)

const (
	uploaders = 8
	// killsOfAFolder keeps each check short, and has first starts killed too.
	killsOfAFolder = 25
)

// crashes is the life of one data folder.
type crashes struct {
	t      *testing.T
	dir    string
	random *rand.Rand
	tally  *crashTally
	// startup is how long the last start took.
	startup time.Duration
	// common holds the clusters of the races that many uploads report.
	common []string

	mutex      sync.Mutex
	sent       map[string]upload
	unanswered []upload
	// runs maps each upload that was acknowledged to its run, and unseen names those not yet looked at.
	runs   map[string]string
	unseen []string
	notes  []string
}

type crashTally struct{ kills, startupKills, acknowledged, unanswered, storedUnanswered, actions int }

func TestKillUnderLoad(t *testing.T) {
	random, tally := rand.New(rand.NewPCG(*seed, 0)), &crashTally{}
	testenv.Binary(t)
	for tally.kills < *kills && !t.Failed() {
		t.Run("folder", func(t *testing.T) {
			c := &crashes{
				t: t, dir: filepath.Join(t.TempDir(), "data"), random: random, tally: tally, startup: 100 * time.Millisecond,
				sent: map[string]upload{}, runs: map[string]string{},
			}
			for i := range min(killsOfAFolder, *kills-tally.kills) {
				if i == 0 || random.IntN(3) == 0 {
					c.killWhileStarting()
				}
				c.killUnderLoad(c.restart())
				storetest.Check(t, c.dir)
			}
			c.unseen = c.unseen[:0]
			for name := range c.runs {
				c.unseen = append(c.unseen, name)
			}
			c.restart().Stop()
			wantCommand(t, testenv.Command{}, []string{"check", "--data", c.dir}, 0, fmt.Sprintf("Runs: %d,", len(c.sent)))
		})
	}
	t.Logf("%+v", *tally)
}

func (c *crashes) killWhileStarting() {
	server := testenv.Command{}.Prepare(c.t, testenv.Binary(c.t), "serve", "--listen", "127.0.0.1:0", "--data", c.dir)
	must(c.t, server.Start())
	time.Sleep(time.Duration(c.random.Int64N(int64(c.startup))))
	must(c.t, server.Process.Kill())
	if err := server.Wait(); server.ProcessState.Exited() {
		c.t.Fatalf("the server ended before it was killed: %v", err)
	}
	c.tally.startupKills++
	if _, err := os.Stat(filepath.Join(c.dir, "racedesk.db")); err == nil {
		storetest.Check(c.t, c.dir)
	}
}

// restart starts a server, and looks at what the last one left before and after the retries.
func (c *crashes) restart() *testenv.Server {
	start := time.Now()
	server := testenv.StartServer(c.t, "--data", c.dir)
	if c.startup = time.Since(start); len(c.sent) == 0 {
		c.seedClusters(server)
	}
	shown := c.shownRuns(server)
	for _, name := range c.unseen {
		c.sent[name].wantWhole(c.t, server, c.runs[name])
	}
	for _, u := range c.unanswered {
		want := http.StatusCreated
		if shown[u.name] != "" {
			u.wantWhole(c.t, server, shown[u.name])
			want = http.StatusOK
			c.tally.storedUnanswered++
		}
		retry := u.send(server)
		if c.runs[u.name] = retry.run().ID; retry.status != want {
			c.t.Fatalf("the retry of %s: %d %s, want %d", u.name, retry.status, retry.body, want)
		}
		u.wantWhole(c.t, server, c.runs[u.name])
	}
	c.unseen, c.unanswered = nil, nil
	if shown = c.shownRuns(server); len(shown) != len(c.sent) {
		c.t.Fatalf("%d uploads made %d runs", len(c.sent), len(shown))
	}
	history := list[struct{ Note string }](c.t, server, "/api/v1/clusters/"+c.common[0]+"/history?")
	for _, note := range c.notes {
		if !slices.Contains(history, struct{ Note string }{note}) {
			c.t.Fatalf("the note %q was acknowledged, and is lost", note)
		}
	}
	return server
}

func (c *crashes) seedClusters(server *testenv.Server) {
	u := upload{name: "first", query: inShop + "&run_id=first", races: []string{"Common0", "Common1", "Common2", "Common3"}}
	u.body = testenv.RaceLog(u.races...)
	u.logs = map[string]string{"": u.body}
	first := u.send(server).run()
	c.sent[u.name], c.runs[u.name] = u, first.ID
	u.wantWhole(c.t, server, first.ID)
	for _, finding := range first.Findings {
		c.common = append(c.common, finding.Cluster)
	}
}

// shownRuns maps uploads to runs. Each that was acknowledged must be there, and none twice.
func (c *crashes) shownRuns(server *testenv.Server) map[string]string {
	shown := map[string]string{}
	for _, stored := range list[run](c.t, server, "/api/v1/runs"+inShop) {
		if _, sent := c.sent[stored.RunID]; !sent || shown[stored.RunID] != "" {
			c.t.Fatalf("run %s, of %q, was never sent or is stored twice", stored.ID, stored.RunID)
		}
		shown[stored.RunID] = stored.ID
	}
	for name, id := range c.runs {
		if shown[name] != id {
			c.t.Fatalf("%s was acknowledged as run %s, and is now %q", name, id, shown[name])
		}
	}
	return shown
}

func (c *crashes) killUnderLoad(server *testenv.Server) {
	var working sync.WaitGroup
	// The wait starts with the first answer, so that there is something to lose on the slowest machine too.
	answered := make(chan struct{})
	underWay := sync.OnceFunc(func() { close(answered) })
	for range uploaders {
		random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
		working.Go(func() {
			defer underWay()
			for c.upload(server, random) {
				underWay()
			}
		})
	}
	random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
	working.Go(func() {
		for c.triage(server, random) {
		}
	})
	<-answered
	time.Sleep(time.Duration(c.random.Int64N(int64(200 * time.Millisecond))))
	server.Kill()
	if status := server.Stop(); status != -1 {
		c.t.Errorf("the server ended by itself, with status %d", status)
	}
	working.Wait()
	if log := server.Log(c.t); strings.Contains(log, "ERROR") {
		c.t.Errorf("the server logged an error:\n%s", log)
	}
	c.tally.kills++
}

// upload reports whether the server answered.
func (c *crashes) upload(server *testenv.Server, random *rand.Rand) bool {
	c.mutex.Lock()
	u := newUpload(c.t, random, len(c.sent))
	c.sent[u.name] = u
	c.mutex.Unlock()
	got := u.send(server)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if got.status == http.StatusCreated {
		c.runs[u.name], c.unseen = got.run().ID, append(c.unseen, u.name)
		c.tally.acknowledged++
		return true
	}
	if got.status != 0 && got.status != http.StatusServiceUnavailable {
		c.t.Errorf("%s: %d %s", u.name, got.status, got.body)
	}
	c.unanswered = append(c.unanswered, u)
	c.tally.unanswered++
	return false
}

// triage takes one action, which may be refused, and reports whether the server answered.
func (c *crashes) triage(server *testenv.Server, random *rand.Rand) bool {
	change := func(cluster, decision string) answer {
		return post(server, "/api/v1/clusters/"+cluster+"/changes", decision)
	}
	var got answer
	switch other := c.common[1+random.IntN(len(c.common)-1)]; random.IntN(6) {
	case 0:
		note := fmt.Sprint("note ", random.Uint64())
		if got = change(c.common[0], `{"action": "note", "note": "`+note+`"}`); got.status == http.StatusOK {
			c.notes = append(c.notes, note)
		}
	case 1:
		got = change(other, `{"action": "merge", "into": "`+c.common[0]+`"}`)
	case 2:
		got = change(other, `{"action": "undo"}`)
	case 3:
		got = change(other, fmt.Sprintf(`{"action": "assign", "owners": ["@acme/team%d"]}`, random.IntN(3)))
	case 4:
		got = change(other, `{"action": "confirm"}`)
	default:
		got = suppress(server, fmt.Sprint("Common", random.IntN(7)))
	}
	if got.status >= http.StatusInternalServerError {
		c.t.Errorf("an action: %d %s", got.status, got.body)
	}
	if got.status/100 == 2 {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.tally.actions++
	}
	return got.status != 0
}
