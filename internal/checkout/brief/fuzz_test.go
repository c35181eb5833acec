package brief

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzMaskedCodeHoldsNoNameOfTheProject(f *testing.F) {
	const private = "Zq7private"
	fuzzing.Run(f, testenv.Sources, func(t *testing.T, source string) {
		lines := strings.Split(strings.NewReplacer("Ring", private, "}", "} "+private).Replace(source), "\n")
		for _, name := range []string{"a.go", "a.cc", "a.rs", "a.py"} {
			key := &Key{Originals: map[string]string{}, aliases: map[string]string{}}
			masked := key.code(name, lines, 1, len(lines))
			if len(masked) != len(lines) || strings.Contains(strings.Join(masked, "\n"), private) {
				t.Errorf("%s: %q", name, masked)
			}
		}
	})
}
