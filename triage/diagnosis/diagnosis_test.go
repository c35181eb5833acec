package diagnosis

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

var testBrief = Brief{Text: Excerpt{File: "bank/bank.go", First: 10, Lines: []string{
	"if a.cents < n { // too low", "\treturn false", "}", "a.cents -= n",
}}.Markdown("")}

// All answers here are scripted.
const plain = `## Finding: Double spend
Hazard: check-then-act
Severity: high
Path A: withdraw
S1. checks (bank.go:10)
S2. subtracts (bank.go:13)
Path B: withdraw
S1. takes all
Schedule: A:S1 -> B:S1 -> A:S2
Bad state: negative
Verdict: POSSIBLE
Rule: no lock
Quote: if a.cents < n { return false }
Test:
~~~go
<-checked // no time.Sleep(1)
~~~
`

func with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }

func accepted(t *testing.T, brief Brief, analyst, answer string) Diagnosis {
	t.Helper()
	d, err := New(brief, analyst, answer, time.Time{})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, answer)
	}
	return d
}

func TestAnswersAreReadAsPeopleWriteThem(t *testing.T) {
	labelled := func(as string) string {
		return regexp.MustCompile(`(?m)^([A-Z][A-Za-z ]+): ?`).ReplaceAllString(plain, as)
	}
	for name, answer := range map[string]string{
		"Windows":          "\ufeff" + with("\n", "\r\n"),
		"bold labels":      labelled("- **$1:** "),
		"bold before mark": labelled("**$1**: "),
		"headings":         labelled("### $1\n\n"),
		"table":            with("Hazard: check-then-act", "| Hazard class | Check then act |", "S1. checks (bank.go:10)", "| S1 | checks | `bank.go:10` |"),
		"chat":             "<think>\nRule: x\n</think>Sure!\n```markdown\n" + plain + "```\nHope that helps.",
		"numbered":         with("S1. ", "1. ", "S2. ", "2) ", "Finding:", "Finding 1 —"),
		"arrows":           with("A:S1 -> B:S1 -> A:S2", "`A:S1` (a -> b) → B.S1\n  --> A:S2."),
		"rule in verdict":  with("POSSIBLE\nRule: no lock", "**Possible** — no lock"),
		"quote with place": with("if a.cents < n { return false }", "`if a.cents < n { return false }` (bank.go:10)"),
		"quote with lines": with("if a.cents < n { return false }", "\n```\n  10 | if a.cents < n { // too low\n  11 | return false\n  12 | }\n```"),
		"own report":       Report([]Diagnosis{accepted(t, testBrief, "a", plain)}),
	} {
		t.Run(name, func(t *testing.T) {
			f := accepted(t, testBrief, "a", answer).Findings[0]
			s := f.Schedules[0]
			got := strings.Join([]string{f.Title, f.Hazard, s.String(), s.Verdict, s.Rule, f.Quotes[0].Place.String(), f.stepped()[0].String()}, "|")
			if want := "Double spend|check-then-act|A:S1 -> B:S1 -> A:S2|POSSIBLE|no lock|bank/bank.go:10-12|bank/bank.go:10"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestWrongAnswersAreRefusedWithTheirLine(t *testing.T) {
	for want, answer := range map[string]string{
		"line 9: the schedule takes B:S2, and there is no such step": with("B:S1 ->", "B:S2 ->"),
		"line 9: the schedule takes A:S1 after A:S2":                 with("A:S1 -> B:S1 -> A:S2", "A:S2 -> B:S1 -> A:S1"),
		"line 6: the step is at bank.go:99":                          with("bank.go:13", "bank.go:99"),
		"line 6: this step of path A must be S2":                     with("S2. ", "S3. "),
		"line 13: the quote":                                         with("< n", "<= n"),
		"too short":                                                  with("if a.cents < n { return false }", "cents"),
		"line 16: the test sleeps":                                   with("<-checked", "time.Sleep(1)"),
		"line 11: the verdict must be":                               with("POSSIBLE", "POSSIBLE or IMPOSSIBLE"),
		"line 2: the hazard must be":                                 with("check-then-act", "race"),
		`has no "Rule:"`:                                             with("Rule: no lock", ""),
		"not in the form":                                            "It looks fine.",
		"has no finding":                                             "Finding: none",
	} {
		if _, err := New(testBrief, "a", answer, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBothQuestionsAboutARepairNeedAnAnswer(t *testing.T) {
	after := Brief{Text: testBrief.Text + EarlierHeading(1) + "\n"}
	closed := with("Verdict: POSSIBLE", "Verdict: IMPOSSIBLE\nEarlier: E1")
	for want, answer := range map[string]string{
		"Earlier: E1": plain + "Opened another: yes", `no "Opened another:"`: closed, "no other schedule": closed + plain + "Opened another: no",
	} {
		if _, err := New(after, "a", answer, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if got := accepted(t, after, "a", closed+plain+"Opened another: yes").Summary(); !strings.Contains(got, "IMPOSSIBLE, but that the repair opened another") {
		t.Errorf("summary = %q", got)
	}
}

func TestSharedAndUniqueFindings(t *testing.T) {
	other := with("check-then-act", "writer ordering", "if a.cents < n { return false }", "a.cents -= n")
	doubt := with("POSSIBLE", "IMPOSSIBLE", " return false }", "")
	topics := Compare([]Diagnosis{accepted(t, testBrief, "a", other+plain), accepted(t, testBrief, "b", doubt)})
	if len(topics) != 2 || topics[0].Standing() != "Shared by a and b, who differ on whether it is POSSIBLE" || topics[1].Standing() != "Unique to a" {
		t.Errorf("topics = %+v", topics)
	}
}
