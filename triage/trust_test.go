package triage

import "testing"

func TestTrustOnlyGoesDown(t *testing.T) {
	for _, c := range []struct{ got, want Trust }{
		{TrustOf("push", false), Own}, {TrustOf("push", true), Fork}, {TrustOf("merge_group", false), Queued},
		{TrustOf("issue_comment", false), Relayed}, {TrustOf("pull_request_target", false), Relayed},
		{Fork.Min(Own), Fork}, {Queued.Min(Relayed), Relayed}, {Own.Min("total"), Fork},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
		if onMain := (Origin{Branch: "main", Trust: c.got}).OnDefaultBranch(Project{}); onMain != (c.want == Own) {
			t.Errorf("trust %q is on the default branch: %t", c.got, onMain)
		}
	}
}

func TestUntrustedRunReplacesNoTrustedRun(t *testing.T) {
	for trust, want := range map[Trust]Result{Own: Passed, Fork: Incomplete, Relayed: Incomplete} {
		runs := []Run{
			{ID: 1, Origin: Origin{Job: "go"}, Result: Incomplete},
			{ID: 2, Origin: Origin{Job: "go", Attempt: 2, Trust: trust}, Result: Passed},
		}
		if got := DecideCommit(CommitEvidence{Runs: runs}).Result; got != want {
			t.Errorf("after a pass with trust %q the commit is %s", trust, got)
		}
	}
}
