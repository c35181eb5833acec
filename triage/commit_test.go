package triage

import "testing"

func TestWhichRunsCountForACommit(t *testing.T) {
	run := func(ciRun, job string, attempt int, code Code) Run {
		made := Run{Origin: Origin{RunID: ciRun, Job: job, Attempt: attempt}}
		if code != "" {
			made.Reasons = []Reason{{Code: code}}
		}
		made.Result = ResultOf(made.Reasons)
		return made
	}
	running := func(command string, made Run) Run {
		made.Command = []string{"make", command}
		return made
	}
	for name, test := range map[string]struct {
		runs []Run
		want Result
	}{
		"no runs":                        {nil, Incomplete},
		"a finding sticks":               {[]Run{run("1", "a", 1, CodeFinding), run("1", "a", 2, "")}, Failed},
		"a timeout is replaced":          {[]Run{run("1", "a", 1, CodeTimeout), run("1", "a", 2, "")}, Passed},
		"a test failure is replaced":     {[]Run{run("1", "a", 1, CodeTestFailed), run("2", "a", 1, "")}, Passed},
		"an attempt that arrives late":   {[]Run{run("1", "a", 2, ""), run("1", "a", 1, CodeTimeout)}, Passed},
		"a later attempt that hangs":     {[]Run{run("1", "a", 1, ""), run("1", "a", 2, CodeTimeout)}, Incomplete},
		"another job replaces nothing":   {[]Run{run("1", "a", 1, CodeTimeout), run("1", "b", 2, "")}, Incomplete},
		"the same job in a new run":      {[]Run{running("x", run("1", "a", 1, CodeTimeout)), running("x", run("2", "a", 1, ""))}, Passed},
		"a namesake in another workflow": {[]Run{running("x", run("1", "a", 1, CodeTimeout)), running("y", run("2", "a", 1, ""))}, Incomplete},
		"legs of a matrix all count":     {[]Run{run("1", "a", 1, CodeTimeout), run("1", "a", 1, "")}, Incomplete},
		"jobs with no name all count":    {[]Run{run("1", "", 1, CodeTimeout), run("2", "", 1, "")}, Incomplete},
		"runs never form a ring":         {[]Run{run("1", "a", 2, CodeTimeout), run("2", "a", 1, CodeTimeout), run("1", "a", 1, CodeTimeout)}, Incomplete},
	} {
		for i := range test.runs {
			test.runs[i].ID = ID(i + 1)
		}
		if got := DecideCommit("3f9d0b2", test.runs, nil); got.Result != test.want {
			t.Errorf("%s: %+v, want %s", name, got, test.want)
		}
	}
}

func TestAPassedStressRunClaimsNoRaceDetector(t *testing.T) {
	run := Run{Result: Passed, Detector: "stress"}
	if got := run.Brief().Statement(); got != "no invariant failed in this recorded workload" {
		t.Errorf("got %q", got)
	}
}
