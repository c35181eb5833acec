package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/suppressions"
)

// exportedPatterns gives the lines of a native export that the detector applies.
func (a *apiServer) exportedPatterns() string {
	a.t.Helper()
	file := a.call(apiAdmin, "GET /api/v1/suppressions/export"+inShop, "").body
	if _, err := suppressions.Read([]byte(file)); err != nil {
		a.t.Fatal(err)
	}
	var patterns []string
	for line := range strings.Lines(file) {
		if line[0] != '#' && line != "\n" {
			patterns = append(patterns, strings.TrimSpace(line))
		}
	}
	return strings.Join(patterns, " ")
}

func TestExportHidesNoKnownClusterThatIsNotExcused(t *testing.T) {
	const onlyPush = "race:^example.com/shop/queue.Push$"
	for name, c := range map[string]struct {
		steps func(a *apiServer)
		want  string
	}{
		"approved for both": {func(a *apiServer) {
			a.attested("", nil, "PushAll")
			a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push"`))
		}, "race:queue.Push"},
		"narrowed to one": {func(a *apiServer) {
			a.attested("", nil, "PushAll")
			a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push"`))
			a.change(http.StatusOK, "1", `"action": "narrow", "clusters": ["1"]`)
			a.expectField("/suppressions/1", "pattern", onlyPush)
		}, onlyPush},
		"drifting": {func(a *apiServer) {
			a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push"`))
			a.attested("", nil, "PushAll")
		}, onlyPush},
		"its side is shared later": {func(a *apiServer) {
			a.must(http.StatusCreated, postRule, a.rule(`"cluster": "1"`))
			a.attested("", nil, "Pop")
		}, onlyPush},
		"every pattern is shared": {func(a *apiServer) {
			a.attested("", nil, "Len")
			a.must(http.StatusCreated, postRule, a.rule(`"cluster": "2"`))
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAPIServer(t, Config{})
			a.attested("", nil, "Push")
			c.steps(a)
			if got := a.exportedPatterns(); got != c.want {
				t.Errorf("the detector gets %q, want %q", got, c.want)
			}
		})
	}
}

func TestFixedClusterGetsNoRuleUnlessNamed(t *testing.T) {
	a := newAPIServer(t, Config{})
	adoptable := func() string {
		return fmt.Sprint(a.must(http.StatusOK, "POST /api/v1/suppressions/adopt"+inShop, `{"owner": "@acme/queue"}`)["total"])
	}
	a.attested("branch=main", nil, "Push", "PushAll")
	a.must(http.StatusOK, "POST /api/v1/clusters/1/changes", `{"action": "fix", "commit": "abcdef0"}`)
	if got := adoptable(); got != "1" {
		t.Errorf("%s clusters to adopt beside a fixed one", got)
	}
	a.must(http.StatusUnprocessableEntity, postRule, a.rule(`"pattern": "race:queue.Push$"`))
	a.must(http.StatusOK, "POST /api/v1/suppressions/import"+inShop, `{"items": [`+
		a.rule(`"target": "pattern", "pattern": "race:queue.Push$"`)+","+a.rule(`"target": "pattern", "pattern": "race:queue.Pus"`)+`]}`)
	a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push"`))

	withFix := map[string]any{"commit": "abcdef0"}
	a.expectField("/runs/"+a.attested("pr=7&branch=undo", withFix, "Push"), "result", "failed")
	a.expectField("/clusters/1", "state", "regressed")
	if got := adoptable(); got != "0" {
		t.Errorf("%s clusters to adopt after a pull request undid the fix", got)
	}
	a.attested("branch=main", nil, "Push")
	if got := adoptable(); got != "1" {
		t.Errorf("%s clusters to adopt once the race is back on the default branch", got)
	}
}
