package failover

import (
	"errors"
	"testing"
)

func TestLookup(t *testing.T) {
	r := &Resolver{
		Primary: map[string]string{"db": "rack-4"},
		Replica: map[string]string{"db": "rack-4"},
	}
	defer r.Close()
	v, err := r.Lookup("db")
	if !errors.Is(err, ErrUnavailable) && v != "rack-4" {
		t.Errorf("got %q, %v", v, err)
	}
}
