package tsan

import (
	"strings"
	"testing"
)

func TestCasesAreCountedFromSummaries(t *testing.T) {
	for text, want := range map[string][3]int{ // run, skipped, processes
		"test cases: 3 | 2 passed | 1 skipped\nassertions: 2 | 2 passed\n":          {2, 1, 1},
		"test cases: 1 | 1 skipped\nassertions: - none -\n":                         {0, 1, 1},
		"\x1b[1;32mAll tests passed\x1b[0m (1 assertion in 1 test case)\r\n":        {1, 0, 1},
		"No test cases matched '\"typo\"'\n====\nNo tests ran\n":                    {0, 0, 1},
		"[doctest] test cases:  2 |  1 passed | 1 failed | 7 skipped\n":             {2, 0, 1},
		"TAP version 14\nok 1 /a\nnot ok 2 /b # TODO\nok 3 /c # skip later\n1..3\n": {2, 1, 1},
		"ok 1 - fs_stat\nok 1 - fs_read\n":                                          {2, 0, 2},
		"ok 1 of the steps is done\nok  \texample.com/shop\t0.1s\n":                 {0, 0, 0},

		"    <OverallResultsCases successes=\"2\" failures=\"1\"/>\n  <OverallResultsCases successes=\"2\" failures=\"1\"/>\n": {3, 0, 1},
		"Running 2 test cases...\nb.cc(6): Test case \"p\" is skipped because precondition failed\n":                           {1, 1, 1},
	} {
		var said tally
		for line := range strings.Lines(text) {
			said.read(line)
		}
		if run, skipped := said.counts(); [3]int{run, skipped, said.processes()} != want {
			t.Errorf("%q: %d run, %d skipped, %d processes, want %v", text, run, skipped, said.processes(), want)
		}
	}
}
