package triage

import "testing"

func TestUnreadableRunLosesOnlyAPass(t *testing.T) {
	finding := []Reason{{Code: CodeFinding}}
	for _, test := range []struct {
		previous Run
		result   Result
		reason   Reason
	}{
		{Run{Result: Passed}, Incomplete, Reason{Code: CodeArtifactMissing}},
		{Run{Result: Failed, Reasons: finding}, Failed, finding[0]},
	} {
		verdict := DecideUpload(Evidence{}, Receipt{Previous: &test.previous, Unreadable: true})
		if verdict.Result != test.result || len(verdict.Reasons) != 1 || verdict.Reasons[0].Code != test.reason.Code {
			t.Errorf("a run that %s is now %s: %v", test.previous.Result, verdict.Result, verdict.Reasons)
		}
	}
}

func TestReevaluationKeepsOnlyAMismatchOfTheRecord(t *testing.T) {
	previous := Run{Result: Failed, Reasons: []Reason{{Code: CodeFinding}, {Code: CodeRecordMismatch}}}
	reasons := DecideUpload(Evidence{}, Receipt{Previous: &previous}).Reasons
	if !hasCode(reasons, CodeRecordMismatch) || hasCode(reasons, CodeFinding) {
		t.Errorf("reasons = %v", reasons)
	}
}
