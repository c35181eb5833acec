// Package quota tracks usage per tenant.
package quota

import "sync"

type Account struct{ Used, Limit int }

type Ledger struct {
	mu       sync.Mutex
	accounts map[string]*Account
}

func (l *Ledger) account(name string) *Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[name]
}

// Spend records usage and returns the tenant's limit.
func (l *Ledger) Spend(name string, n int) int {
	a := l.account(name)
	l.mu.Lock()
	a.Used += n
	l.mu.Unlock()
	return l.account(name).Limit
}

func (l *Ledger) Total() (sum int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.accounts {
		sum += a.Used
	}
	return sum
}
