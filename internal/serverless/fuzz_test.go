package serverless

import (
	"testing"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

func FuzzADamagedShareOfAFailedJobNeverPasses(f *testing.F) {
	run := triage.Run{Result: triage.Failed, Reasons: []triage.Reason{{Code: triage.CodeFinding, Message: "a race"}}}
	run.Job = "go"
	data, err := Share{Run: run}.encode()
	if err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, []string{data}, func(t *testing.T, damaged string) {
		share := decode(github.JobCheck{ID: 7, Data: damaged}, "3f9d0b2")
		if share.Run.Result != triage.Incomplete && (share.Run.Result != triage.Failed || share.Run.Job != "go") || damaged == data && share.Run.Job != "go" {
			t.Errorf("read as %+v", share.Run)
		}
	})
}
