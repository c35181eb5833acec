package ledger

import (
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

const (
	tellers   = 8
	transfers = 20_000
	accounts  = 4
	opening   = 100
)

// TestStress runs the workload once. Each subtest is one invariant.
func TestStress(t *testing.T) {
	bank := NewBank(accounts, opening)
	var done [tellers]map[Entry]int
	var seen audit
	var working, auditing sync.WaitGroup
	closing := make(chan struct{})
	auditing.Go(func() { auditor(bank, &seen, closing) })
	for i := range tellers {
		working.Go(func() { done[i] = teller(bank, uint64(i)) })
	}
	finished := waitUnlessDeadlocked(func() {
		working.Wait()
		close(closing)
		auditing.Wait()
	})
	negative, torn := seen.results()

	t.Run("no_deadlock", func(t *testing.T) {
		if !finished {
			t.Error("every teller waits for a lock that another holds")
		}
	})
	t.Run("money_conserved", func(t *testing.T) {
		needClosedBooks(t, finished)
		if got := sum(bank.Snapshot()); got != accounts*opening {
			t.Errorf("the bank holds %d, and opened with %d", got, accounts*opening)
		}
	})
	t.Run("no_negative_balance", func(t *testing.T) {
		if negative != nil {
			t.Errorf("the auditor saw the balances %v", negative)
		}
		needClosedBooks(t, finished)
		if lowest := lowestBalance(bank.Log()); lowest < 0 {
			t.Errorf("the log takes an account down to %d", lowest)
		}
	})
	t.Run("one_log_entry_per_transfer", func(t *testing.T) {
		needClosedBooks(t, finished)
		logged := map[Entry]int{}
		for _, entry := range bank.Log() {
			logged[entry]++
		}
		if !maps.Equal(logged, merged(done[:])) {
			t.Error("the log differs from the transfers that succeeded")
		}
	})
	t.Run("consistent_snapshots", func(t *testing.T) {
		if torn != nil {
			t.Errorf("the snapshot %v adds up to %d, not %d", torn, sum(torn), accounts*opening)
		}
	})
	t.Run("overdraft_changes_nothing", func(t *testing.T) {
		needClosedBooks(t, finished)
		if err := bank.Transfer(0, 1, 2*accounts*opening); !errors.Is(err, ErrOverdraft) {
			t.Errorf("a transfer of more than the bank holds gave %v", err)
		}
		want := slices.Repeat([]int{opening}, accounts)
		for entry, times := range merged(done[:]) {
			want[entry.From] -= times * entry.Cents
			want[entry.To] += times * entry.Cents
		}
		if got := bank.Snapshot(); !slices.Equal(got, want) {
			t.Errorf("the balances are %v, but the transfers that succeeded give %v", got, want)
		}
	})
}

func needClosedBooks(t *testing.T, finished bool) {
	if !finished {
		t.Skip("the tellers never finished, so there are no closing balances to check")
	}
}

// teller makes transfers, many of them too large, and counts those that succeed.
func teller(bank *Bank, seed uint64) map[Entry]int {
	random, done := rand.New(rand.NewPCG(seed, 0)), map[Entry]int{}
	for range transfers {
		from := random.IntN(accounts)
		entry := Entry{From: from, To: (from + 1 + random.IntN(accounts-1)) % accounts, Cents: 10 * (1 + random.IntN(10))}
		if bank.Transfer(entry.From, entry.To, entry.Cents) == nil {
			done[entry]++
		}
	}
	return done
}

// audit keeps a snapshot of each bad kind.
type audit struct {
	mu             sync.Mutex
	negative, torn []int
}

func (a *audit) note(balances []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.Min(balances) < 0 {
		a.negative = balances
	}
	if sum(balances) != accounts*opening {
		a.torn = balances
	}
}

func (a *audit) results() (negative, torn []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.negative, a.torn
}

func auditor(bank *Bank, seen *audit, closing <-chan struct{}) {
	rounds := time.NewTicker(time.Millisecond)
	defer rounds.Stop()
	for {
		select {
		case <-closing:
			return
		case <-rounds.C:
			for range 20 {
				seen.note(bank.Snapshot())
			}
		}
	}
}

// lowestBalance replays the log, and so finds an overdrawn account that the auditor missed.
func lowestBalance(log []Entry) int {
	balances, lowest := slices.Repeat([]int{opening}, accounts), opening
	for _, entry := range log {
		balances[entry.From] -= entry.Cents
		balances[entry.To] += entry.Cents
		lowest = min(lowest, balances[entry.From])
	}
	return lowest
}

func merged(counts []map[Entry]int) map[Entry]int {
	all := map[Entry]int{}
	for _, count := range counts {
		for entry, times := range count {
			all[entry] += times
		}
	}
	return all
}

func sum(balances []int) (total int) {
	for _, cents := range balances {
		total += cents
	}
	return total
}

var (
	anyGoroutine     = regexp.MustCompile(`(?m)^goroutine \d+ \[`)
	blockedGoroutine = regexp.MustCompile(`(?m)^goroutine \d+ \[(sync\.|chan |select)`)
)

// waitUnlessDeadlocked reports whether wait returned. It gives up when every other goroutine is
// blocked. Unlike a time limit, that never mistakes a slow machine for a deadlock.
func waitUnlessDeadlocked(wait func()) bool {
	returned := make(chan struct{})
	go func() {
		wait()
		close(returned)
	}()
	stacks := make([]byte, 1<<20)
	for blocked := false; ; {
		select {
		case <-returned:
			return true
		case <-time.After(100 * time.Millisecond):
		}
		if blocked {
			return false
		}
		dump := stacks[:runtime.Stack(stacks, true)]
		blocked = len(blockedGoroutine.FindAll(dump, -1)) == len(anyGoroutine.FindAll(dump, -1))-1
	}
}
