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
	onPull := func(number int, made Run) Run {
		made.PR = number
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
		"a push after a pull request":    {[]Run{onPull(7, run("1", "a", 1, CodeChangeNotReached)), run("2", "a", 1, "")}, Incomplete},
		"a pull request after a push":    {[]Run{run("1", "a", 1, CodeTestFailed), onPull(7, run("2", "a", 1, ""))}, Failed},
		"another pull request":           {[]Run{onPull(7, run("1", "a", 1, CodeTimeout)), onPull(8, run("2", "a", 1, ""))}, Incomplete},
		"a reopened pull request":        {[]Run{onPull(7, run("1", "a", 1, CodeTimeout)), onPull(7, run("2", "a", 1, ""))}, Passed},
		"a rerun of one leg of two":      {[]Run{run("1", "a", 1, CodeTimeout), run("1", "a", 1, CodeTimeout), run("1", "a", 2, "")}, Incomplete},
		"a rerun of the one failed leg":  {[]Run{run("1", "a", 1, CodeTimeout), run("1", "a", 1, ""), run("1", "a", 2, "")}, Passed},
		"a rerun of the other leg":       {[]Run{running("x", run("1", "a", 1, CodeTimeout)), running("y", run("1", "a", 1, "")), running("y", run("1", "a", 2, ""))}, Incomplete},
		"a rerun with a new path in it":  {[]Run{running("x", run("1", "a", 1, CodeTimeout)), running("y", run("1", "a", 2, ""))}, Passed},
		"runs never form a ring":         {[]Run{run("1", "a", 2, CodeTimeout), run("2", "a", 1, CodeTimeout), run("1", "a", 1, CodeTimeout)}, Incomplete},
	} {
		for i := range test.runs {
			test.runs[i].ID = ID(i + 1)
		}
		if got := DecideCommit(CommitEvidence{Runs: test.runs}); got.Result != test.want {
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

func TestOnlyARunWithAChangeMapReplacesAGapInOne(t *testing.T) {
	runs := []Run{
		{ID: 1, Origin: Origin{RunID: "1", Job: "a"}, Result: Incomplete, Reasons: []Reason{{Code: CodeChangeNotReached}}},
		{ID: 2, Origin: Origin{RunID: "2", Job: "a"}, Result: Passed},
	}
	for unmapped, want := range map[bool]Result{true: Incomplete, false: Passed} {
		if got := DecideCommit(CommitEvidence{Runs: runs, Unmapped: map[ID]bool{2: unmapped}}); got.Result != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
