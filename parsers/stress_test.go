package parsers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestInvariants(t *testing.T) {
	for name, test := range map[string]struct {
		log  string
		want []string
	}{
		"one test name in two packages": {
			"--- FAIL: TestSum (0.00s)\n    a_test.go:7: lost one\nFAIL\nFAIL\tshop/a\t0.1s\n" +
				"--- FAIL: TestSum (0.00s)\n    --- FAIL: TestSum/round#03 (0.00s)\n        b_test.go:9: lost two\nFAIL\nFAIL\tshop/b\t0.1s\n",
			[]string{"invariant shop/a TestSum: lost one", "invariant shop/b TestSum/round: lost two"},
		},
		"parallel tests that hang": {
			"panic: test timed out after 1s\n\trunning tests:\n\t\tTestA (1s)\n\t\tTestA/inner (1s)\n\t\tTestB (1s)\n\ngoroutine 9 [running]:\nFAIL\tshop\t1.0s\n",
			[]string{"hang shop TestA/inner: test timed out after 1s", "hang shop TestB: test timed out after 1s"},
		},
		"JUnit": {
			`<testsuite><testcase classname="t" name="sum"><failure message="assert 1 == 2&#10;more"/></testcase>
			<testcase classname="t" name="fixture"><error message="failed on setup with x"/></testcase>
			<testcase classname="t" name="newer"><failure message="AttributeError: module 'bank' has no attribute 'lock'"/></testcase>
			<testcase classname="t" name="torn"><failure message="AttributeError: 'NoneType' object has no attribute 'next'"/></testcase>
			<testcase classname="t" name="stuck"><failure message="Failed: Timeout (&gt;1.0s) from pytest-timeout."/></testcase></testsuite>`,
			[]string{
				"invariant t sum: assert 1 == 2", "invariant t torn: AttributeError: 'NoneType' object has no attribute 'next'",
				"hang t stuck: Failed: Timeout (>1.0s) from pytest-timeout.",
			},
		},
		"JCStress, cut off before its sums, under Maven and a German locale": {
			"[INFO] ...... [FAILED] demo.A\n[INFO]     1, 1    1.200   60,00%   Forbidden  Lost.\n[INFO]     1, 2      800   40,00%  Acceptable  Fine.\n" +
				"...... [FAILED] demo.A\n    1, 1       34  100,00%   Forbidden  Lost.\n    2, 2        0    0,00%   Forbidden  Never.\n" +
				".......... [OK] demo.A\n..... [TIMEOUT] demo.B\n",
			[]string{"invariant  demo.A: forbidden outcome [1, 1] in 1234 of 2034 samples (Lost.)", "hang  demo.B: JCStress gave up waiting for the actors"},
		},
	} {
		if plain, _, _ := parsers.Parse(strings.NewReader(test.log)); len(plain) > 0 {
			t.Errorf("%s: a log that is no stress test's has %+v", name, plain)
		}
		conflicts, _, err := parsers.Parse(strings.NewReader(parsers.StressHeading + "\n" + test.log))
		var got []string
		for _, c := range conflicts {
			got = append(got, fmt.Sprintf("%s %s %s: %s", c.Kind, c.Package, c.Test, c.Message))
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, test.want)
		}
	}
}
