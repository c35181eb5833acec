package suppressions

import (
	"errors"
	"strings"
	"testing"
)

func TestPatternPastTheLimitIsADraftAndVoidsNoOther(t *testing.T) {
	for _, pattern := range []string{"race:pump" + strings.Repeat("*", maxStars+1), "race:" + strings.Repeat("a", maxPatternSize)} {
		if _, err := ParsePattern(pattern); err == nil || !strings.Contains(err.Error(), "4096 bytes and 64 stars") {
			t.Errorf("got %v", err)
		}
		rules := []Rule{complete(pattern), complete("race:drain_pump")}
		asJSON, _ := JSON(rules)
		for _, export := range [][]byte{asJSON, Native(rules, nil, "", Terms{Now: now})} {
			file := read(t, string(export))
			if state, _ := file.Rules[0].Standing(Terms{Now: now}); state != Draft || len(file.Rules) != 2 || len(file.Warnings) != 1 {
				t.Errorf("the rule is %s, beside %d others; %q", state, len(file.Rules)-1, file.Warnings)
			}
		}
	}
}

func TestNativeFilePastALimitIsRefused(t *testing.T) {
	long := "# " + strings.Repeat("a", 1<<17) + "\n"
	for _, text := range []string{
		strings.Repeat("race:pump\n", maxNativeRules+1), "# owner: a\n" + long + strings.Repeat("race:pump\n", 200), long + strings.Repeat("\nrace:pump\n", 200),
	} {
		if _, err := Read([]byte(text)); !errors.Is(err, errPastLimit) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestExportsAndMinutesHoldOnlyText(t *testing.T) {
	const hostile = "::error::a \x1b[2J::warning::b \a \u009b \u202e ##[error]c asio::error::eof"
	rule, aimed := complete("race:drain_pump"), complete("race:pump\x1b##[error]")
	rule.Owner, rule.Reason, rule.Removal = hostile, hostile+"\n"+hostile, Condition{Kind: Manual, Text: hostile}
	rules, terms := []Rule{rule, aimed}, Terms{Now: now}
	asJSON, jsonErr := JSON(rules)
	asCSV, csvErr := CSV(rules, terms)
	adopted, adoptErr := AppendAdopted(nil, []Adoption{{Cluster: ClusterRef{Title: hostile}, Rule: rule}})
	if err := errors.Join(jsonErr, csvErr, adoptErr); err != nil {
		t.Fatal(err)
	}
	item := Assess(NewEntry(rule, Event{At: now}), Usage{}, Facts{}, terms)
	minutes := NewAgenda("acme/shop", []Item{item}, Meeting{}, now).Close(hostile, Notes{Text: hostile, Chair: hostile}, now).Minutes
	for _, text := range []string{string(asJSON), string(asCSV), string(Native(rules, nil, "", terms)), string(adopted), minutes} {
		for _, bad := range []string{"::error::a", "::warning::", "\x1b", "\a", "\u009b", "\u202e", "##["} {
			if strings.Contains(text, bad) {
				t.Errorf("%q is in\n%q", bad, text)
			}
		}
	}
	if got := read(t, string(asJSON)).Rules[0].Reason; got != rule.Reason || !strings.Contains(minutes, "asio::error::eof") {
		t.Errorf("the reason came back as %q, and the minutes are %q", got, minutes)
	}
}
