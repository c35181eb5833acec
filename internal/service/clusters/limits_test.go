package clusters

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// withClusters gives a function that makes a tracker, in a transaction whose project has clusters in a.go.
func withClusters(t *testing.T, count int, test func(open func() *Tracker, ids []triage.ID)) {
	st, err := store.Open(t.TempDir())
	must(t, err)
	st.SkipSyncs()
	defer func() { must(t, st.Close()) }()
	must(t, st.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		for range count {
			err = errors.Join(err, Open(tx, project, time.Now()).put(&triage.Cluster{Files: []string{"a.go"}}))
		}
		test(func() *Tracker { return Open(tx, project, time.Now()) }, tx.ClusterIDs(project))
		return err
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOwnersThatOneTransactionCannotWorkOutFollowInSteps(t *testing.T) {
	withClusters(t, 2*minOwnerUpdates+1, func(open func() *Tracker, ids []triage.ID) {
		text := "*.go"
		for n := range maxOwners + 5 {
			text += fmt.Sprint(" @team", n)
		}
		owned := func() (count int) {
			for _, id := range ids {
				cluster, err := open().Cluster(id)
				if must(t, err); len(cluster.Owners) == maxOwners {
					count++
				}
			}
			return count
		}
		weary := open()
		weary.matching = stepTime
		must(t, weary.SetCodeowners(store.BranchFile{Text: text}))
		for _, want := range []int{0, minOwnerUpdates, 2 * minOwnerUpdates} {
			if got := owned(); got != want {
				t.Fatalf("%d clusters have their owners, want %d", got, want)
			}
			_, err := open().UpdateOwners(func() bool { return true })
			must(t, err)
		}
		if _, waiting := weary.tx.OwnerUpdate(weary.project); waiting || owned() != len(ids) {
			t.Errorf("%d clusters have their owners, and more wait: %t", owned(), waiting)
		}
		must(t, weary.own(&triage.Cluster{}))
		if _, waiting := weary.tx.OwnerUpdate(weary.project); !waiting {
			t.Error("a cluster was passed over for good")
		}
	})
}

func TestAFixIsComparedWithACommitOnce(t *testing.T) {
	hash := func(n int) string { return fmt.Sprintf("%08x%032x", n<<8, 0) }
	withClusters(t, 2, func(open func() *Tracker, ids []triage.ID) {
		tracker := open()
		learn := func(from, to int) {
			ancestry := triage.Ancestry{}
			for n := from; n < to; n++ {
				ancestry[hash(n+1)] = []string{hash(n)}
			}
			must(t, tracker.LearnAncestry(triage.Run{}, ancestry))
		}
		learn(50, 100)
		first, walked := tracker.contains(hash(100), hash(10)), tracker.history.walked
		if again := tracker.contains(hash(100), hash(10)); first != triage.AncestryUnknown || again != first || tracker.history.walked != walked {
			t.Errorf("%s after %d visits, then %s after %d", first, walked, again, tracker.history.walked)
		}
		if learn(1, 50); tracker.contains(hash(100), hash(10)) != triage.Contains {
			t.Error("an answer outlasted new commits")
		}
		tracker.history.walked = maxWalked + 1
		_, err := tracker.ApplyAll(ids, triage.Decision{Action: triage.MarkFixed, Commit: hash(10)}, "on call")
		if err == nil || !strings.Contains(err.Error(), "too many commits") {
			t.Errorf("error %v", err)
		}
	})
}
