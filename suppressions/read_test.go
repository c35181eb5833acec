package suppressions

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) File {
	t.Helper()
	file, err := Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// expect compares each rule's line, pattern, reason and links.
func expect(t *testing.T, file File, want ...string) {
	t.Helper()
	var got []string
	for _, rule := range file.Rules {
		got = append(got, fmt.Sprintf("%d %s | %s | %s", rule.Line, rule.Pattern, rule.Reason, strings.Join(rule.Links, " ")))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const oldFile = `# The pump
# --------

race:drain_pump
# Both write the same value (https://example.com/pump/4).
race:prime_pump
	deadlock:valve.c  
#race:retired
# https://example.com/pump/5
thread:start_gauge
race:read_gauge # only a statistic
race:closure #1 in Gauge.tick()`

func TestReadTakesReasonsAndLinksFromComments(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oldFile)
	for _, text := range []string{oldFile, "\ufeff" + strings.ReplaceAll(oldFile, "\n", "\r\n"), utf16} {
		file := read(t, text)
		expect(t, file,
			"4 race:drain_pump | The pump | ",
			"6 race:prime_pump | Both write the same value (https://example.com/pump/4). | https://example.com/pump/4",
			"7 deadlock:valve.c | Both write the same value (https://example.com/pump/4). | https://example.com/pump/4",
			"10 thread:start_gauge | The pump | https://example.com/pump/5",
			"11 race:read_gauge | only a statistic | ",
			"12 race:closure #1 in Gauge.tick() | The pump | https://example.com/pump/5")
		if len(file.Warnings) != 1 || !strings.HasPrefix(file.Warnings[0], "line 11: ") {
			t.Errorf("warnings: %q", file.Warnings)
		}
	}
}

func TestReadStringLiterals(t *testing.T) {
	file := read(t, `#include "pump.h"
const char *__tsan_default_options() { return "halt_on_error=1"; }
const char *__tsan_default_suppressions() {
  return "# The \"pump\"\n"
         "race:drain_pump\n"

         /* Says "race:not_this" */
         "deadlock:" "valve"
         ".c\nmutex:gate\n" MORE_RULES;
}
const char kMore[] = R"x(
# Raw
race:Gauge::tick()
)x";`)
	expect(t, file,
		`5 race:drain_pump | The "pump" | `, `8 deadlock:valve.c | Says "race:not_this" | `,
		`9 mutex:gate | Says "race:not_this" | `, "13 race:Gauge::tick() | Raw | ")
	if len(file.Warnings) != 1 || !strings.Contains(file.Warnings[0], "line 9: the macro MORE_RULES") {
		t.Errorf("warnings: %q", file.Warnings)
	}
}

func TestReadHandWrittenMetadata(t *testing.T) {
	file := read(t, `# Owner: @acme/pump
# Reason: Only a statistic,
#   and nothing reads it.
# Removal condition: acme/pump#12
# Expires_at: 2030-04-01
race:drain_pump
race:prime_pump

race:after_a_blank_line

# owner: @acme/pump
# cluster: v1-a
# race:commented_out
race:after_a_retired_rule

# expires: 01/04/2030
race:bad_date`)
	var states []State
	for _, rule := range file.Rules {
		state, _ := rule.Standing(Terms{Now: now})
		states = append(states, state)
	}
	if diff := cmp.Diff([]State{Active, Active, Draft, Draft, Draft}, states); diff != "" {
		t.Fatal(diff)
	}
	if rule := file.Rules[1]; rule.Reason != "Only a statistic, and nothing reads it." || rule.Removal.IssueKey() != "acme/pump#12" {
		t.Errorf("%+v", rule)
	}
	if rule := file.Rules[3]; rule.Owner != "" || rule.Target != ByPattern {
		t.Errorf("a rule took the metadata of one that was commented out: %+v", rule)
	}
	if len(file.Warnings) != 1 || !strings.Contains(file.Warnings[0], `line 16: expires: "01/04/2030" is ambiguous`) {
		t.Errorf("warnings: %q", file.Warnings)
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"race:a\nRace:b\n":                        `line 2: pattern "Race:b"`,
		"\x7fELF\x00":                             "not a text file",
		"{\n\"items\": [,]}":                      "line 2",
		`{"rules": []}`:                           `no "items"`,
		`[{"job": ["tsan"]}]`:                     "rule 1: job cannot be a JSON array",
		`[{"pattern": "pump"}]`:                   "rule 1: pattern",
		`[{"pattern":"race:a","expires_at":"x"}]`: "rule 1: expires_at",
		`auto s = "race:a\n" "rase:b\n";`:         `line 1: pattern "rase:b"`,
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func everyKindOfRule() []Rule {
	var rules []Rule
	add := func(change func(*Rule)) {
		rule := complete(fmt.Sprint("race:pump", len(rules)))
		change(&rule)
		rules = append(rules, rule)
	}
	for _, condition := range []Condition{
		{Kind: OnDate, Date: "2030-04-01"}, {Kind: NotHit, Runs: 1}, {Kind: Dependency, Module: "example.com/x", Version: "v1.2.0"},
		{Kind: IssueClosed, Issue: "https://github.com/acme/shop/pull/7"}, {Kind: IssueClosed, Issue: "acme/shop#8"},
		{Kind: Manual, Text: "fix verified"}, {Kind: Manual, Text: "the pump\nis gone"},
	} {
		add(func(r *Rule) { r.Removal = condition })
	}
	add(func(r *Rule) { r.Reason = "One.\n\nrace:*\nowner: nobody" })
	add(func(r *Rule) { r.Target, r.Fingerprints = ByCluster, []string{"v1-a", "v1-b"} })
	add(func(r *Rule) { r.Target, r.Pattern, r.Fingerprints = ByCluster, "", []string{"v1-c"} })
	add(func(r *Rule) { r.Fingerprints, r.Job, r.Detector = []string{"v1-d"}, "test (linux, 1.26)", "tsan" })
	add(func(r *Rule) {
		r.Links, r.CreatedAt, r.ExpiresAt = []string{"https://example.com/1"}, now.Add(-day), now
	})
	add(func(r *Rule) { *r = Rule{Target: ByPattern, Pattern: "race:*", SuggestedOwner: "@acme/pump"} })
	return rules
}

func TestExportsReadBackWhole(t *testing.T) {
	rules := everyKindOfRule()
	asJSON, err := JSON(rules)
	if err != nil {
		t.Fatal(err)
	}
	native := string(Native(rules, nil, "", Terms{Now: now}))
	for _, text := range []string{native, string(asJSON)} {
		file := read(t, text)
		if diff := cmp.Diff(rules, file.Rules, cmpopts.IgnoreFields(Rule{}, "Line")); diff != "" || len(file.Warnings) > 0 {
			t.Error(diff, file.Warnings)
		}
	}
	if live := strings.Count(native, "\nrace:"); live != 9 {
		t.Errorf("%d rules reach the detector, want 9:\n%s", live, native)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	rule := complete("race:pump")
	rule.Reason, rule.Job, rule.Removal = " =1+1", "-x", Condition{Kind: Manual, Text: "+1"}
	data, err := CSV([]Rule{rule}, Terms{Now: now})
	rows, readErr := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	if diff := cmp.Diff([]string{"'-x", "'@acme/cache", "' =1+1", "'+1"}, rows[1][6:10]); diff != "" {
		t.Error(diff)
	}
}

func TestAppendAdoptedKeepsTheFile(t *testing.T) {
	plan := []Adoption{{Cluster: ClusterRef{Title: "data race: a and b"}, Rule: everyKindOfRule()[8]}}
	for _, before := range []string{"# Mine\nrace:drain_pump", `[{"pattern": "race:drain_pump"}]`} {
		after, err := AppendAdopted([]byte(before), plan)
		if rules := read(t, string(after)).Rules; err != nil || len(rules) != 2 || rules[0].Owner != "" || rules[1].Key() != plan[0].Rule.Key() {
			t.Errorf("%v\n%s", err, after)
		}
	}
	if _, err := AppendAdopted([]byte(`auto s = "race:drain_pump\n";`), plan); err == nil {
		t.Error("rules were added to C++ source")
	}
}
