package suppressions

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

// racing gives a race with what the source said, the global that the log named, and the text of both lines.
func racing(variable, global, code string) parsers.Conflict {
	conflict := goRace("Put", "Get")
	conflict.Variable, conflict.Accesses[0].Code, conflict.Accesses[1].Code = variable, code, code
	if global != "" {
		conflict.Location = &parsers.Location{Kind: "global", Name: global}
	}
	return conflict
}

func inMacro(conflict parsers.Conflict) parsers.Conflict {
	conflict.Explanation = &parsers.Explanation{Expanded: true}
	return conflict
}

func TestARuleIsForWhatRaced(t *testing.T) {
	for _, c := range []struct {
		name, approved string
		conflict       parsers.Conflict
		excused        bool
	}{
		{"the same variable", "Store.hits", racing("Store.hits", "", ""), true},
		{"another", "Store.hits", racing("Store.items", "", ""), false},
		{"a rule with none", "", racing("Store.items", "", ""), true},
		{"a bare log", "Store.hits", racing("", "", ""), true},
		{"an unnamed one on lines that have it", "Store.hits", racing("", "", "s.hits, s.misses = 0, 0"), true},
		{"an unnamed one on other lines", "Store.hits", racing("", "", "*hitsSeen = 0"), false},
		{"an unnamed one that was approved", "Store.hits (unknown)", racing("", "", "*seen = 0"), true},
		{"one that only a macro names", "Store.hits (unknown)", inMacro(racing("Store.items", "", "BUMP(s)")), true},
		{"the same in a run that keeps no lines", "(unknown)", inMacro(racing("Store.items", "", "")), false},
		{"a second one that only a macro names", "(unknown:p/q)", inMacro(racing("Store.items", "", "BUMP(s)")), false},
		{"a field of the global that the source named", "stats", racing("Stats.hits", "pay.stats", ""), true},
		{"a global, as gcc numbers it", "calls", racing("", "calls.3", ""), true},
		{"a global, as clang scopes it", "calls", racing("", "pay.calls", ""), true},
		{"another global", "shop::calls", racing("", "shop::coins", ""), false},
		{"a field of the global that a log named", "stats", racing("Stats.hits", "stats", ""), true},
		{"another field of one global", "Stats.hits", racing("Stats.misses", "stats", ""), false},
		{"a global of which a field was approved", "Stats.hits", racing("", "stats", ""), true},
	} {
		rule := complete("race:cache.Put", "v1-a")
		rule.Variables = strings.Fields(c.approved)
		finding := Finding{Conflict: c.conflict, Fingerprint: "v1-a"}
		got := Judge([]Rule{rule}, finding, Terms{Now: now})
		if got.Excused != c.excused {
			t.Errorf("%s: %+v", c.name, got)
		}
		if _, line, _ := strings.Cut(strings.TrimSuffix(got.Remedy, "`."), "# variable: "); !c.excused {
			file, err := Read([]byte("# variable: " + line + "\n" + nativeEntry(rule, "")))
			if err != nil || !Judge(file.Rules, finding, Terms{Now: now}).Excused {
				t.Errorf("%s: the remedy %q does not work: %v", c.name, got.Remedy, err)
			}
		}
	}
}

func TestARuleForARaceWithNoNameIsForItsLines(t *testing.T) {
	at := func(variable, global, write, read string) parsers.Conflict {
		conflict := racing(variable, global, write)
		conflict.Accesses[1].Code = read
		return conflict
	}
	adopted := at("", "", "*low = 1; *high = 2 // not misses", "return *seen + s.total")
	rule := complete("race:cache.Put", "v1-a")
	rule.Variables = VariablesOf(adopted)
	file, err := Read([]byte(nativeEntry(rule, "")))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		conflict parsers.Conflict
		excused  bool
	}{
		"the same":                       {adopted, true},
		"a bare log":                     {racing("", "", ""), true},
		"named on the same lines":        {at("Store.hits", "", "*low=1; *high=2", "return *seen+s.total // racy"), true},
		"named once its line is split":   {at("Store.hits", "", "*seen +", "*high = 2"), true},
		"named once it is wrapped anew":  {at("Store.total", "", "*low = 1", "s.total + extra"), true},
		"joined with another line":       {at("", "", "n++; *low = 1; *high = 2", "n++; return *seen + s.total"), true},
		"a second variable":              {at("Store.misses", "", "s.misses++", "n += s.misses"), false},
		"one that only a line mentioned": {at("Store.total", "", "s.total++", "return *seen + s.total"), false},
		"a named one with no lines":      {racing("Store.misses", "", ""), false},
		"a global behind the same lines": {at("calls", "calls", "*low = 1", "return *seen"), false},
		"an unnamed one on other lines":  {at("", "", "*next = 0", "return *next"), false},
	} {
		finding := Finding{Conflict: c.conflict, Fingerprint: "v1-a"}
		got := Judge(file.Rules, finding, Terms{Now: now})
		if got.Excused != c.excused {
			t.Errorf("%s: %+v", name, got)
		}
		known := Clusters{{Fingerprints: []string{"v1-a"}, Sample: c.conflict, Variables: VariablesOf(c.conflict)}}
		plan := known.Adopt(file.Rules, rule, nil, Terms{Now: now})
		if !c.excused && (len(plan) != 1 || !Judge([]Rule{plan[0].Rule}, finding, Terms{Now: now}).Excused) || c.conflict.Variable == "" && c.excused && len(plan) > 0 {
			t.Errorf("%s: adopting again gives %+v", name, plan)
		}
	}
	withoutCode := racing("", "", "")
	if got := VariablesOf(withoutCode); got != nil {
		t.Errorf("a bare log gives %q", got)
	}
	if withoutCode.Accesses[0].Locks = []string{}; !slices.Equal(VariablesOf(withoutCode), []string{UnknownVariable}) {
		t.Errorf("a run that keeps no code gives %q", VariablesOf(withoutCode))
	}
}

func TestARuleHoldsNoTextOfALiteral(t *testing.T) {
	for code, want := range map[string]string{
		`*p = open("hidden text")`:       "(unknown:p+open/p+open)",
		"*p = open(`hidden text`)":       UnknownVariable,
		"hidden text`, *p) // the end":   UnknownVariable,
		"hidden text`, *p, `hidden too":  UnknownVariable,
		"*p = open(`hidden text goes on": UnknownVariable,
	} {
		if got := EntryFor(racing("", "", code)); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func TestALineThatWasNotKnownMayBeAnyLine(t *testing.T) {
	// A line that is too long to keep is known once it is split.
	adopted, split := racing("", "", "*p = 1"), racing("Store.hits", "", "*p = 1")
	adopted.Accesses[1].Code, split.Accesses[1].Code = "", "s.hits +"
	if !approves(VariablesOf(adopted), split) || approves(VariablesOf(adopted), racing("Store.misses", "", "s.misses++")) {
		t.Errorf("%s is not for the one race", VariablesOf(adopted))
	}
}

func TestVariablesSurviveEachExport(t *testing.T) {
	rule := complete("race:cache.Put", "v1-a")
	rule.Variables = VariablesOf(racing("", "(anonymous namespace)::tally(int, long)::calls", ""), racing("Store.hits", "", ""), racing("", "", "*p = 1"))
	if want := []string{"(unknown:p/p)", "Store.hits", "tally::calls"}; !slices.Equal(rule.Variables, want) {
		t.Fatalf("got %q, want %q", rule.Variables, want)
	}
	asJSON, _ := JSON([]Rule{rule})
	for _, export := range [][]byte{asJSON, Native([]Rule{rule}, nil, "", Terms{Now: now})} {
		if file, err := Read(export); err != nil || !slices.Equal(file.Rules[0].Variables, rule.Variables) {
			t.Errorf("%v, %+v from\n%s", err, file, export)
		}
	}
	if _, err := Read([]byte("# varible: hits\n" + nativeEntry(rule, ""))); err == nil {
		t.Error("a mistyped key was passed over")
	}
}

func TestAdoptingAgainDraftsOnlyTheNewVariable(t *testing.T) {
	rule := complete("race:cache.Put", "v1-a")
	rule.Variables = []string{"hits"}
	known := Clusters{{Fingerprints: []string{"v1-a"}, Sample: goRace("Put", "Get"), Variables: []string{"hits", "items"}}}
	plan := known.Adopt([]Rule{rule}, rule, nil, Terms{Now: now})
	if len(plan) != 1 || !slices.Equal(plan[0].Rule.Variables, []string{"items"}) {
		t.Fatalf("got %+v", plan)
	}
	if again := known.Adopt([]Rule{rule, plan[0].Rule}, rule, nil, Terms{Now: now}); len(again) > 0 {
		t.Errorf("got %+v", again)
	}
}

func TestAReportWithNoSiteCannotBeSuppressed(t *testing.T) {
	for log, excusable := range map[string]bool{
		"SUMMARY: ThreadSanitizer: data race\n":                                                          false,
		"SUMMARY: ThreadSanitizer: data race /src/libsanitizer/tsan/tsan_interceptors.cpp:8 in memcpy\n": false,
		"==================\nWARNING: DATA RACE\n":                                                       false,
		"SUMMARY: ThreadSanitizer: data race /w/till.c:8 in pay\n":                                       true,
	} {
		conflicts, _, err := parsers.Parse(strings.NewReader(log))
		if err != nil || len(conflicts) != 1 {
			t.Fatalf("%q: %v, %v", log, conflicts, err)
		}
		rule := complete("", "v1-a")
		rule.Target = ByCluster
		judgement := Judge([]Rule{rule}, Finding{Conflict: conflicts[0], Fingerprint: "v1-a"}, Terms{Now: now})
		plan := Clusters{{Fingerprints: []string{"v1-a"}, Sample: conflicts[0]}}.Adopt(nil, rule, nil, Terms{Now: now})
		if (judgement != nil) != excusable || (len(plan) > 0) != excusable {
			t.Errorf("%q: %+v, %+v", log, judgement, plan)
		}
	}
}

func TestTheRemedyForDriftApprovesOneRace(t *testing.T) {
	for _, approved := range []string{"", "hits"} {
		rule := complete("race:cache.Put", "v1-0000000a")
		rule.Variables = strings.Fields(approved)
		text := nativeEntry(rule, "")
		judge := func(fingerprint, variable string) *Judgement {
			file, err := Read([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			return Judge(file.Rules, Finding{Conflict: racing(variable, "", ""), Fingerprint: fingerprint}, Terms{Now: now})
		}
		for _, variable := range []string{"items", "size"} {
			for i, line := range strings.Split(judge("v1-0000000b", variable).Remedy, "`") {
				if i%2 == 1 {
					text = line + "\n" + text
				}
			}
		}
		got := []bool{
			judge("v1-0000000a", "hits").Excused, judge("v1-0000000b", "items").Excused, judge("v1-0000000b", "size").Excused,
			judge("v1-0000000b", "hits").Excused, judge("v1-0000000a", "items").Excused,
		}
		if !slices.Equal(got, []bool{true, true, true, false, approved == ""}) {
			t.Errorf("excused: %v, by\n%s", got, text)
		}
	}
}

func TestVariablesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		`["Store.hits", 'items']`: "Store.hits items", "`Store.hits`; items": "Store.hits items", "hits  # only a statistic": "hits",
		"hits (a statistic)": "hits", "hits - a statistic": "hits", "hits (unknown)": "hits (unknown)", "Store.hits.": "Store.hits",
	} {
		rule := read(t, "# variable: "+typed+"\n"+fourParts+"race:drain_pump").Rules[0]
		if got := strings.Join(rule.Variables, " "); got != want {
			t.Errorf("%s: got %q", typed, got)
		}
	}
}
