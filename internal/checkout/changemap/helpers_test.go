package changemap

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// story is a change, written as files in which a line that starts with + is added and one that
// starts with - is removed. A line's comment says what the map must hold for it:
// "// ran", "// missed", or "// gap: TOUCHES".
type story map[string]string

func (s story) side(drop, keep byte) map[string]string {
	files := map[string]string{}
	for name, text := range s {
		for line := range strings.Lines(text) {
			if line[0] != drop {
				files[name] += strings.TrimPrefix(line, string(keep))
			}
		}
	}
	return files
}

func (s story) input(t *testing.T, detector parsers.Detector) Input {
	t.Helper()
	repo := testenv.NewRepo(t, s.side('+', '-'))
	testenv.WriteFiles(t, repo.Dir, s.side('-', '+'))
	change, err := diff.Load(t.Context(), &git.Repo{Root: repo.Dir}, "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	return Input{Change: change, Detectors: []parsers.Detector{detector}, Dir: repo.Dir, Policy: &policy.File{}, GoSpans: spansOf(nil)}
}

func (s story) check(t *testing.T, got *triage.ChangeMap) {
	t.Helper()
	if got.Missing != "" {
		t.Fatal(got.Missing)
	}
	mapped := map[string]triage.ChangedFile{}
	for _, file := range got.Files {
		mapped[file.Path] = file
	}
	gaps, wantGaps := map[string]string{}, map[string]string{}
	for _, gap := range got.Gaps {
		gaps[fmt.Sprintf("%s:%d", gap.Path, gap.Line)] = strings.Replace(gap.Touches, ", in a function that was never entered", " (never entered)", 1)
	}
	for name, text := range s.side('-', '+') {
		for i, line := range strings.Split(text, "\n") {
			if _, touches, ok := strings.Cut(line, "// gap: "); ok {
				wantGaps[fmt.Sprintf("%s:%d", name, i+1)] = touches
			}
			if strings.HasSuffix(line, "// ran") && !slices.Contains(mapped[name].Ran, i+1) ||
				strings.HasSuffix(line, "// missed") && !slices.Contains(mapped[name].NotRan, i+1) {
				t.Errorf("%s:%d: %s: got %+v", name, i+1, line, mapped[name])
			}
		}
	}
	if diff := cmp.Diff(wantGaps, gaps); diff != "" {
		t.Errorf("gaps (-want +got):\n%s", diff)
	}
}
