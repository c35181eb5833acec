// Package ledger moves money between accounts.
package ledger

import (
	"errors"
	"slices"
	"sync"
)

// The reasons for which a transfer is refused.
var (
	ErrOverdraft = errors.New("the balance is too low")
	ErrInvalid   = errors.New("a transfer needs two different accounts and a positive amount")
)

// Entry records one transfer.
type Entry struct{ From, To, Cents int }

type account struct {
	mu    sync.Mutex
	cents int
}

// Bank holds accounts, numbered from 0, and a log of the transfers between them.
type Bank struct {
	accounts []account
	logMu    sync.Mutex
	log      []Entry
}

// NewBank opens the given number of accounts, each with the same balance.
func NewBank(accounts, cents int) *Bank {
	b := &Bank{accounts: make([]account, accounts)}
	for i := range b.accounts {
		b.accounts[i].cents = cents
	}
	return b
}

// Balance returns what one account holds.
func (b *Bank) Balance(number int) int {
	a := &b.accounts[number]
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cents
}

// Transfer moves money, or changes nothing and says why.
func (b *Bank) Transfer(from, to, cents int) error {
	if from == to || cents <= 0 {
		return ErrInvalid
	}
	source, target := &b.accounts[from], &b.accounts[to]
	if b.Balance(from) < cents { // A defect: the balance can change before the locks are taken.
		return ErrOverdraft
	}
	source.mu.Lock()
	defer source.mu.Unlock()
	target.mu.Lock() // A defect: a transfer the other way takes these locks in the opposite order.
	defer target.mu.Unlock()
	source.cents -= cents
	target.cents += cents
	b.record(Entry{From: from, To: to, Cents: cents})
	return nil
}

// Snapshot returns every balance at one moment.
func (b *Bank) Snapshot() []int {
	balances := make([]int, len(b.accounts))
	for i := range b.accounts {
		balances[i] = b.accounts[i].cents // A defect: this read takes no lock.
	}
	return balances
}

// Log returns the transfers so far.
func (b *Bank) Log() []Entry {
	b.logMu.Lock()
	defer b.logMu.Unlock()
	return slices.Clone(b.log)
}

func (b *Bank) record(entry Entry) {
	b.logMu.Lock()
	defer b.logMu.Unlock()
	b.log = append(b.log, entry)
}
