package gate_test

import (
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/testenv"
)

// BenchmarkRunOverhead reports the time of racedesk run over that of the bare command. The job is
// 2,000 tests that log and then wait, so that it takes over 10 seconds on any machine.
func BenchmarkRunOverhead(b *testing.B) {
	repo := testenv.NewRepo(b, goModule(cleanTest, "store/many_test.go", `package store

import (
	"testing"
	"time"
)

func TestMany(t *testing.T) {
	for i := range 2000 {
		t.Run("case", func(t *testing.T) {
			for range 10000 {
				Bump()
			}
			t.Log("case", i)
			time.Sleep(5 * time.Millisecond)
		})
	}
}
`))
	in, job := testenv.Command{Dir: repo.Dir}, goTest("-count=1")
	racedesk := testenv.Binary(b)
	in.MustRun(b, "go", goTest("-run=^$")[1:]...)
	timed := func(program string, args ...string) time.Duration {
		began := time.Now()
		in.MustRun(b, program, args...)
		return time.Since(began)
	}

	var bare, wrapped time.Duration
	for b.Loop() {
		bare += timed(job[0], job[1:]...)
		wrapped += timed(racedesk, append([]string{"run", "--"}, job...)...)
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "bare-s")
	b.ReportMetric(float64(wrapped)/float64(bare), "run/bare")
}
