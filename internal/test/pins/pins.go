// Package pins lets tests hold what racedesk offers against the text files of this folder, which list
// what it has promised. An entry may be added to a file, and never changed or taken out.
package pins

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

const appendCommand = "go test ./cmd/racedesk ./internal/test/pins ./internal/server -run TestPinned -append"

var appending = flag.Bool("append", false, "add new entries to the files in internal/test/pins")

// Check fails unless the file of that name lists just what is offered, an entry to a line.
func Check(t testing.TB, name string, offered []string) {
	t.Helper()
	checkFile(t, filepath.Join(testenv.Root(), "internal", "test", "pins", name), offered, *appending)
}

func checkFile(t testing.TB, path string, offered []string, appending bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	pinned := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	broken, added := without(pinned, offered), without(offered, pinned)
	// What had to be given may become optional.
	broken = slices.DeleteFunc(broken, func(entry string) bool {
		optional, wasRequired := strings.CutSuffix(entry, " required")
		return wasRequired && strings.HasPrefix(entry, "racedesk ") && slices.Contains(offered, optional)
	})
	const between = "\n  "
	if len(broken) > 0 {
		t.Errorf("%s promises these, and they are gone or changed. Bring them back:%s%s", filepath.Base(path), between, strings.Join(broken, between))
	}
	switch {
	case len(added) == 0:
	case appending && len(broken) == 0:
		if err := os.WriteFile(path, []byte(strings.Join(sortedSet(offered), "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s lacks these:%s%s\nIf they are to be offered for good, run: %s", filepath.Base(path), between, strings.Join(added, between), appendCommand)
	}
}

func sortedSet(entries []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(entries)))
}

func without(all, some []string) []string {
	return slices.DeleteFunc(sortedSet(all), func(entry string) bool { return slices.Contains(some, entry) })
}
