package suppressions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

var fuzzTerms = Terms{Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}

var ruleFiles = []string{
	"# owner: @acme/queue\n# reason: the ring is read\n#   without its lock\n# remove-when: acme/shop#12 is closed\n# expires: 2027-03-01\n" +
		"# job: tsan\n# detector: tsan\n# link: https://example.com/12\nrace:shop::Ring::push\v\n",
	"# Third party\n\n# see https://example.com/1\nrace_top:^inflate$ # zlib\ncalled_from_lib:libz.so\n# race:old\ndeadlock:Pool*take\n",
	"# owner: ana\n# reason: known\n# remove-when: manual: never\n# expires: 2027-02-01T10:00:00Z\n# cluster: v1-0123456789abcdef\n\n" +
		"# switched-off: race:Cache::get\n",
	"extern \"C\" const char *__tsan_default_suppressions() {\n  return\n  // owner: ana\n  \"race:Ring::push\\n\"\n  \"mutex:\" \"Pool\\n\" MORE\n" +
		"  R\"x(\nrace:raw\n)x\";\n}\n",
	`{"items": [{"pattern": "race:shop::Ring::push", "owner": "ana", "reason": "one\ntwo", "expires_at": "2027-03-01", "links": ["a"],
	"removal_condition": {"kind": "not-hit", "runs": 20}, "job": " tsan ", "suggested_owner": "bo", "fingerprints": ["v1-01"]},
	{"fingerprints": ["v1-02"], "owner": "=bo", "removal_condition": "example.com/zlib >= 1.4.2"}]}`,
}

// inForce gives what the active rules excuse, and for how long.
func inForce(rules []Rule) (excused []string) {
	for _, rule := range rules {
		if state, _ := rule.Standing(fuzzTerms); state == Active {
			excused = append(excused, fmt.Sprintf("%q %q %s", rule.Key(), slices.Sorted(slices.Values(rule.Fingerprints)), FormatTime(rule.ExpiresAt)))
		}
	}
	return excused
}

func FuzzAnExportExcusesWhatItsSourceDid(f *testing.F) {
	fuzzing.Run(f, ruleFiles, func(t *testing.T, text string) {
		file, err := Read([]byte(text))
		if slices.Contains(ruleFiles, text) && len(file.Rules) == 0 {
			t.Fatal("a seed has no rule:", err)
		}
		for _, rule := range file.Rules {
			if rule.Line < 0 || rule.Line > 1+strings.Count(text, "\n")+strings.Count(text, "\r") {
				t.Errorf("a rule is on line %d", rule.Line)
			}
		}
		asJSON, err := JSON(file.Rules)
		if err != nil {
			t.Fatal(err)
		}
		for _, export := range [][]byte{asJSON, Native(file.Rules, nil, "", fuzzTerms)} {
			again, err := Read(export)
			if got, want := inForce(again.Rules), inForce(file.Rules); err != nil || !slices.Equal(got, want) {
				t.Errorf("in force: %s, and before: %s; %v\n%s", got, want, err, export)
			}
		}
	})
}

func FuzzAnExportGivesTheDetectorOnlyRulesInForce(f *testing.F) {
	fuzzing.Run(f, ruleFiles, func(t *testing.T, text string) {
		file, _ := Read([]byte(text))
		var got, want []string
		for _, rule := range file.Rules {
			if state, _ := rule.Standing(fuzzTerms); state == Active && rule.Pattern != "" && (rule.Job == "" || rule.Job == "tsan") {
				want = append(want, rule.Pattern)
			}
		}
		for line := range strings.Lines(string(Native(file.Rules, nil, "tsan", fuzzTerms))) {
			if line != "\n" && line[0] != '#' {
				got = append(got, strings.TrimSuffix(line, "\n"))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the detector gets %q, want %q", got, want)
		}
	})
}

func FuzzConditionRoundTrip(f *testing.F) {
	fuzzing.Run(f, []string{
		"date 2027-03-01", "not hit in 20 runs", "https://github.com/acme/shop/pull/7 is merged", "acme/shop#12 is closed",
		"dependency: example.com/zlib >= v1.4.2", "the fix is verified", "manual: fix verified", "when the pool is rewritten",
	}, func(t *testing.T, text string) {
		condition := ParseCondition(text)
		if again := ParseCondition(condition.String()); condition.validate() == nil && again != condition {
			t.Errorf("%#v came back as %#v", condition, again)
		}
	})
}

func FuzzTimeRoundTrip(f *testing.F) {
	fuzzing.Run(f, []string{"2027-03-01", "2027/3/1", "2027-03-01T10:20:30+02:00", "2027-03-01 10:20:30.5Z", "9999-12-31T23:59:59-08:00"}, func(t *testing.T, text string) {
		parsed, err := ParseTime(text)
		if err != nil || parsed.IsZero() {
			return
		}
		if again, err := ParseTime(FormatTime(parsed)); err != nil || !again.Equal(parsed.Truncate(time.Second)) {
			t.Errorf("%s came back as %s, %v", parsed, again, err)
		}
	})
}

// The runtime does not backtrack, so it matches at most what the like regular expression does, and the same without anchors.
func FuzzAPatternAgreesWithARegularExpression(f *testing.F) {
	fuzzing.Run(f, []string{"race:^shop::*push$\nshop::Ring::push", "race:a*b*a\naabba", "mutex:*Pool*\nmy.Pool.take"}, func(t *testing.T, text string) {
		rule, name, _ := strings.Cut(text, "\n")
		pattern, err := ParsePattern(rule)
		if err != nil || name == "" || !utf8.ValidString(text) {
			return
		}
		template, _, _ := strings.Cut(strings.TrimPrefix(pattern.template, "^"), "$")
		expression := strings.ReplaceAll(regexp.QuoteMeta(template), `\*`, ".*")
		model, err := regexp.MatchString("(?s)"+expression, name)
		if fits := pattern.MatchesName(name); err == nil && (fits && !model || template == pattern.template && fits != model) {
			t.Errorf("fits is %t", fits)
		}
	})
}

func TestAConditionMayHaveNoBreakSpaces(t *testing.T) {
	if got := ParseCondition("not\u00a0hit in 20\u00a0runs"); got != (Condition{Kind: NotHit, Runs: 20}) {
		t.Errorf("got %#v", got)
	}
}

func TestAMalformedRuleInAnExportIsADraftAndVoidsNoOther(t *testing.T) {
	native, _ := Read([]byte(strings.Replace(ruleFiles[0], "detector: tsan", "detector: tsam", 1) + "\n" + ruleFiles[0]))
	export, _ := JSON(native.Rules)
	file, err := Read(export)
	if err != nil || len(file.Rules) != 2 || len(inForce(file.Rules)) != 1 || !strings.Contains(fmt.Sprint(file.Warnings), `rule 1: detector "tsam"`) {
		t.Errorf("got %+v, %v", file, err)
	}
}
