package serverless

import (
	"reflect"
	"testing"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

func FuzzDamagedResultOfAFailedJobNeverPasses(f *testing.F) {
	run := triage.Run{Result: triage.Failed, Reasons: []triage.Reason{{Code: triage.CodeFinding, Message: "a race"}}}
	run.Job = "go"
	data, err := JobResult{Run: run}.encode()
	if err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, []string{data}, func(t *testing.T, damaged string) {
		result, err := decode(github.JobCheck{ID: 7, Data: damaged}, "3f9d0b2")
		if err == nil && (result.Run.Result != triage.Failed || result.Run.Job != "go") || damaged == data && err != nil {
			t.Errorf("read as %+v", result.Run)
		}
	})
}

// Anybody who may edit a comment can damage its mark.
func FuzzADamagedMarkIsReadWholeOrNotAtAll(f *testing.F) {
	whole := mark{Commit: "3f9d0b2", Checks: []int64{7, 9}, Failed: []failure{{Job: "go", Commit: "0123abc", Messages: []string{"a race -->"}}}}
	comment := whole.text() + "## racedesk\n" + mark{Commit: "7654321"}.text()
	fuzzing.Run(f, []string{comment}, func(t *testing.T, damaged string) {
		if read := readMark(damaged); !reflect.DeepEqual(read, whole) && (damaged == comment || read.Checks != nil || read.Failed != nil) {
			t.Errorf("read as %+v", read)
		}
	})
}
