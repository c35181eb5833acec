package e2e

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// The test of this job fails unless job.py waits a while or takes a lock. It needs no compiler and no lucky schedule.
const (
	plainJob = "def work():\n    pass\n"
	jobTest  = `if grep -Eq 'sleep\(1|acquire' job.py; then end=''; else end='<failure message="lost"/>'; fi
echo "<testsuite><testcase classname='job' name='kept'>$end</testcase></testsuite>" > report.xml
[ -z "$end" ]
`
)

func jobRepo(t *testing.T, after map[string]string) testenv.Repo {
	t.Helper()
	repo := testenv.NewRepo(t, map[string]string{
		"job.py": plainJob, "job_test.sh": jobTest, ".racedesk.yaml": "workloads: {stress: {stress: true, reports: [report.xml]}}\n",
	})
	repo.Commit(t, after)
	return repo
}

func TestProveFindsWhichPartOfAChangeMadeTheRunsClean(t *testing.T) {
	type files = map[string]string
	for name, test := range map[string]struct {
		after files
		code  string
	}{
		"a sleep beside other code":       {files{"job.py": plainJob + "    time.sleep(1)\n    log()\n"}, "only-sleeps"},
		"a weaker test beside other code": {files{"job.py": plainJob + "    log()\n", "job_test.sh": strings.Replace(jobTest, "acquire", "work", 1)}, "weaker-tests"},
		"a fix with a sleep and a test":   {files{"job.py": plainJob + "    time.sleep(1)\n    lock.acquire()\n", "job_test.sh": "set -u\n" + jobTest}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := jobRepo(t, test.after)
			proof := proveLast(t, repo, nil, "--runs", fewestRuns, "--workload", "stress", "--", "sh", "job_test.sh")
			if test.code != "" {
				wantRefused(t, proof, test.code, "")
			} else if wantVerified(t, proof, "kept"); len(proof.Warnings) > 0 {
				t.Errorf("both controls decided, yet: %q", proof.Warnings)
			}
		})
	}
}
