package suppressions

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
)

var now = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

// stack makes frames from "function|file|module".
func stack(frames ...string) []parsers.Frame {
	var made []parsers.Frame
	for _, frame := range frames {
		parts := strings.Split(frame+"||", "|")
		made = append(made, parsers.Frame{Function: parts[0], File: parts[1], Module: parts[2]})
	}
	return made
}

func goRace(a, b string) parsers.Conflict {
	access := func(function string) parsers.Access {
		return parsers.Access{Stack: stack(
			"runtime.mapassign|/usr/local/go/src/runtime/map.go",
			"example.com/shop/cache."+function+"|/src/checkout/cache/store.go",
			"testing.tRunner|/usr/local/go/src/testing/testing.go",
		), Creation: stack("example.com/shop/cache.Launch|/src/checkout/cache/launch.go")}
	}
	return parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{access(a), access(b)}}
}

func complete(pattern string, fingerprints ...string) Rule {
	return Rule{
		Target: ByPattern, Pattern: pattern, Fingerprints: fingerprints, Owner: "@acme/cache", Reason: "Only a statistic.",
		Removal: Condition{Kind: FixVerified}, ExpiresAt: now.Add(60 * day),
	}
}

func TestMatchesName(t *testing.T) {
	for _, c := range []struct {
		template, name string
		want           bool
	}{
		{"lush", "flush_all", true}, {"Flush", "flush", false}, {"^lush", "flush", false}, {"^*lush", "flush", true},
		{"f*h$", "flush", true}, {"flush$", "flush_then_flush", false}, {"flush$ignored", "flush", true},
		{"fl*$", "flush", true}, {"flus?", "flush", false}, {"h*f", "flush", false}, {"f^l", "f^l", true},
		{"f::$_0", "f::$_0", false}, {"f::*_0", "f::$_0", true}, {"", "f", true}, {"*", "", false}, {"$", "f", false},
	} {
		if got := (Pattern{template: c.template}).MatchesName(c.name); got != c.want {
			t.Errorf("%q on %q: %v", c.template, c.name, got)
		}
	}
}

func TestWhichNamesAPatternMatches(t *testing.T) {
	tsan := func(kind parsers.Kind) parsers.Conflict {
		return parsers.Conflict{
			Detector: parsers.TSan, Kind: kind, Sleep: stack("nap"),
			Location: &parsers.Location{Kind: "global", Name: "tally", Module: "libtally.so"},
			Accesses: []parsers.Access{{
				Stack: stack("malloc||app", "refill|/src/a.c|app"), Creation: stack("spawn"),
				Holds: []parsers.HeldLock{{Stack: stack("grab")}},
			}},
		}
	}
	loom := tsan(parsers.DataRace)
	loom.Detector = parsers.Loom
	for _, c := range []struct {
		conflict        parsers.Conflict
		matches, misses string
	}{
		{tsan(parsers.UseAfterFree), "race:refill race:a.c race:app$ race:^tally$ race:libtally race_top:malloc$",
			"race:spawn race:nap race:grab race:^app race:^malloc race_top:refill race_top:tally mutex:refill called_from_lib:app"},
		{tsan(parsers.LockOrderInversion), "deadlock:refill deadlock:grab", "deadlock:spawn race_top:malloc mutex:refill"},
		{tsan(parsers.ThreadLeak), "thread:spawn", "thread:refill"},
		{goRace("Put", "Get"), "race:cache.Get$ race_top:mapassign", "race:Launch race:Put() race_top:Put"},
		{loom, "", "race:refill"},
	} {
		for want, rules := range map[bool]string{true: c.matches, false: c.misses} {
			for _, rule := range strings.Fields(rules) {
				if pattern, err := ParsePattern(rule); err != nil || pattern.Matches(c.conflict) != want {
					t.Errorf("%s on a %s: want %v (%v)", rule, c.conflict.Kind, want, err)
				}
			}
		}
	}
}

func TestWhyTooBroad(t *testing.T) {
	terms := Terms{Now: now, Roots: []string{"acme/shop", "shop", "/builds/x7/tree", "git.example.com/team/store"}}
	for want, patterns := range map[State]string{
		Draft: `race: race:* race:^ race:^*$ race:e race:*.* race::: race:a*b deadlock:* race:std:: race:^std::* race:std::chrono::
			race:runtime. race:runtime race:sync. race:net/http. race:testing.tRunner race:main race:^main. race:.go race:*.cpp$ race:_test.go
			race:src/ race:func1 race:operator() race:memcpy race_top:memcpy race:libc.so.6 race:libtsan race:.so race:std::vector
			deadlock:pthread_mutex_lock thread:pthread_create race:github.com/ race:github.com/acme race:github.com/acme/shop race:shop/
			race:shop:: race:shop/*.go race:shop/internal/ race:/builds/x7/tree race:^git.example.com/team/store race:TestBody race:/usr/`,
		Active: `race:cache.(*Store).Put race:^f$ race_top:^main$ race:shop::Ring::push race:shop/cache/store.go race:libcodec.so
			race:third_party/rope/* race_top:std::ctype<char>::widen race:Pump::~Pump race:main.fill race:^main.main.func* race:Put
			race:github.com/acme/shop/cache.Get deadlock:*/reel.h called_from_lib:libsonar* race:worker race:counter race:increment`,
	} {
		for _, pattern := range strings.Fields(patterns) {
			if state, why := complete(pattern).Standing(terms); state != want {
				t.Errorf("%s is %s: %s", pattern, state, why)
			}
		}
	}
}

func TestAReportShowsItsOwnRoots(t *testing.T) {
	native := parsers.Conflict{Detector: parsers.TSan, Kind: parsers.DataRace, Accesses: []parsers.Access{{Stack: stack("refill|a.c|pump_check")}}}
	for pattern, conflict := range map[string]parsers.Conflict{
		"race:example.com/shop": goRace("Put", "Get"), "race:checkout/": goRace("Put", "Get"), "race:pump_check": native,
	} {
		judged := Judge([]Rule{complete(pattern)}, Finding{Conflict: conflict}, Terms{Now: now})
		if judged == nil || judged.Excused || !strings.Contains(judged.Problem, "the whole of") {
			t.Errorf("%s: %+v", pattern, judged)
		}
	}
}

func TestAPatternThatMatchesMostClustersIsTooBroad(t *testing.T) {
	var known Clusters
	for _, letter := range "ABCDEFGHIJKL" {
		known = append(known, Cluster{Fingerprints: []string{string(letter)}, Sample: goRace("Evict"+string(letter), "Fill")})
	}
	if why := known.WhyTooBroad(complete("race:cache.Evict"), Terms{}); !strings.Contains(why, "12 of the 12") {
		t.Errorf("a prefix of twelve functions: %q", why)
	}
	if why := known.WhyTooBroad(complete("race:cache.Fill"), Terms{}); why != "" {
		t.Errorf("one function that races with twelve: %q", why)
	}
}

func TestNarrowest(t *testing.T) {
	native := func(function string) parsers.Conflict {
		return parsers.Conflict{Detector: parsers.TSan, Kind: parsers.DataRace, Accesses: []parsers.Access{{Stack: stack(function + "|/w/pump.cc|app")}}}
	}
	for want, conflicts := range map[string][]parsers.Conflict{
		"race:^example.com/shop/cache.Get$":           {goRace("Put", "Get"), goRace("Get", "Put")},
		"race:^example.com/shop/cache.(*Box[*]).Set$": {goRace("(*Box[go.shape.[]int]).Set", "Z"), goRace("(*Box[go.shape.string]).Set", "Z")},
		"race:^example.com/shop/cache.Fill.func*":     {goRace("Fill.func2.1", "Z"), goRace("Fill.func3", "Z")},
		"race:^fill(int)::*_0::operator()() const$":   {native("fill(int)::$_0::operator()() const")},
		"race:^pump::Ring<*>::push(*":                 {native("pump::Ring<int>::push(int)"), native("pump::Ring<std::pair<int, char> >::push(std::pair<int, char>)")},
		"race:restock":                                {native("(anonymous namespace)::restock(void*)"), native("restock")},
		"race_top:^main$":                             {native("main")},
		"race_top:/pump.cc$":                          {native("operator()")},
		"":                                            {{Detector: parsers.Loom, Kind: parsers.DataRace, Accesses: native("fill").Accesses}},
	} {
		if got := Narrowest(nil, conflicts...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func draftFor(conflict parsers.Conflict) Adoption {
	known := Clusters{{Fingerprints: []string{"v1-a"}, Sample: conflict, Variables: VariablesOf(conflict)}}
	return known.Adopt(nil, Rule{}, nil, Terms{Now: now})[0]
}

func TestEveryNameGetsARuleThatMatchesIt(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"pump", "::", "$_1", "*", "<", ">", "(", ")", "[", "]", " ", "^", "#", " # ", ".func1", "operator"})
	fuzzing.Property(t, func(t *rapid.T) {
		name := "drain" + strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "") + "x"
		conflict := parsers.Conflict{Detector: parsers.TSan, Kind: parsers.DataRace, Accesses: []parsers.Access{{Stack: stack(name + "|/w/pump.cc")}}}
		file, err := Read([]byte(draftFor(conflict).Entry()))
		if err != nil || len(file.Rules) != 1 || len(file.Warnings) > 0 {
			t.Fatalf("%+v, %v", file, err)
		}
		if pattern, err := ParsePattern(file.Rules[0].Pattern); err != nil || !pattern.Matches(conflict) {
			t.Fatalf("%q misses %q", file.Rules[0].Pattern, name)
		}
	})
}

func TestJudge(t *testing.T) {
	finding := Finding{Conflict: goRace("Put", "Get"), Fingerprint: "v1-a", Job: "linux"}
	for name, c := range map[string]struct {
		change func(*Rule)
		want   string
	}{
		"complete":          {func(*Rule) {}, "excused"},
		"approved":          {func(r *Rule) { r.Fingerprints = []string{"v1-b", "v1-a"} }, "excused"},
		"drifted":           {func(r *Rule) { r.Fingerprints = []string{"v1-b"} }, "drifted"},
		"by cluster":        {func(r *Rule) { r.Target, r.Pattern, r.Fingerprints = ByCluster, "", []string{"v1-a"} }, "excused"},
		"another cluster":   {func(r *Rule) { r.Target, r.Fingerprints = ByCluster, []string{"v1-b"} }, "no rule"},
		"its job":           {func(r *Rule) { r.Job, r.Detector = "linux", "go-race" }, "excused"},
		"another job":       {func(r *Rule) { r.Job = "mac" }, "no rule"},
		"another detector":  {func(r *Rule) { r.Detector = "tsan" }, "no rule"},
		"no owner":          {func(r *Rule) { r.Owner = " " }, "no owner"},
		"no reason":         {func(r *Rule) { r.Reason = "" }, "no reason"},
		"no condition":      {func(r *Rule) { r.Removal = Condition{} }, "no remove-when"},
		"empty condition":   {func(r *Rule) { r.Removal = Condition{Kind: Manual} }, "needs a text"},
		"no expiry":         {func(r *Rule) { r.ExpiresAt = time.Time{} }, "no expires"},
		"expires right now": {func(r *Rule) { r.ExpiresAt = now }, "expired on"},
		"180 days":          {func(r *Rule) { r.ExpiresAt = now.Add(180 * day) }, "excused"},
		"181 days":          {func(r *Rule) { r.ExpiresAt = now.Add(181 * day) }, "more than 180 days"},
		"broad":             {func(r *Rule) { r.Pattern, r.Fingerprints = "race:*", []string{"v1-a"} }, "too broad"},
	} {
		rule := complete("race:cache.Put")
		c.change(&rule)
		got := "no rule"
		if judged := Judge([]Rule{rule}, finding, Terms{Now: now}); judged != nil {
			if got = judged.Problem; judged.Excused {
				got = "excused"
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}

	rules := []Rule{complete("race:cache.Get", "v1-b"), complete("race:cache.Put", "v1-a")}
	if judged := Judge(rules, finding, Terms{Now: now}); !judged.Excused {
		t.Errorf("a drifting rule kept a later one from excusing: %+v", judged)
	}
	if judged := Judge(rules, finding, Terms{Now: now, MaxDays: 30}); judged.Excused || judged.Rule.Pattern != "race:cache.Put" {
		t.Errorf("with a limit of 30 days: %+v", judged)
	}
	finding.Conflict.Unreported = true
	if judged := Judge(rules, finding, Terms{Now: now}); judged != nil {
		t.Errorf("a race without a report was judged: %+v", judged)
	}
}
