package fuzzing

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// The flags are parsed after this, so -rapid.seed=N still gives other inputs.
var errSeed = flag.Set("rapid.seed", "1")

// Property is rapid.Check, with the same inputs every time.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if errSeed != nil {
		t.Fatal(errSeed)
	}
	rapid.Check(t, property)
}
