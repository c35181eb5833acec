package triage

import (
	"slices"
	"strings"
	"testing"
)

func TestRequiredJobs(t *testing.T) {
	jobs := []RequiredJob{
		{Name: "always"},
		{Name: "go", Paths: []string{"**/*.go", "go.mod", "!tools/"}},
		{Name: "native", Paths: []string{"./engine"}},
		{Name: "code", Paths: []string{"!docs/**"}},
	}
	for name, c := range map[string]struct {
		changed []string
		want    string
	}{
		"unknown paths":        {nil, "always go native code"},
		"nothing changed":      {[]string{}, "always"},
		"docs":                 {[]string{"docs/a b.md"}, "always"},
		"Go in the root":       {[]string{"main.go"}, "always go code"},
		"an exception":         {[]string{"tools/gen.go"}, "always code"},
		"below a folder":       {[]string{"engine/src/ring.cc"}, "always native code"},
		"a folder's look-like": {[]string{"engineering/x"}, "always code"},
	} {
		if got := strings.Join(RequiredJobs(jobs, c.changed), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMissingJobs(t *testing.T) {
	reasons := MissingJobs([]string{"go", "tsan"}, []string{"go", "other"})
	if len(reasons) != 1 || !slices.ContainsFunc(reasons, func(r Reason) bool {
		return r.Code == CodeJobMissing && strings.Contains(r.Message, `"tsan"`) && r.Remedy != ""
	}) {
		t.Errorf("got %+v, want job-missing for tsan alone", reasons)
	}
}
