package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// fullLimiter turns everybody away.
func fullLimiter() *admit.Limiter { return admit.NewLimiter("the test", 0, 1, time.Millisecond) }

func logOfSize(size int) string {
	return testenv.RaceLog("Push") + strings.Repeat(strings.Repeat("x", 1023)+"\n", size>>10)
}

// expectBusy also sees that the error is no refusal, for which a GitHub artifact would be given up.
func expectBusy(t *testing.T, err error) {
	t.Helper()
	if refused := refusal.From(err) != nil; refused || !errors.Is(err, admit.ErrBusy) {
		t.Errorf("error %#v, want the server to be busy", err)
	}
}

func TestLargerRunsHoldUpNoSmallOne(t *testing.T) {
	d := newDesk(t)
	larger := d.Send(triage.Origin{}, logOfSize(admit.SmallSize))
	d.capacity.working.Medium, d.Verdicts.Rereading.Medium = fullLimiter(), fullLimiter()
	_, _, err := d.Try(triage.Origin{Job: "larger"}, testenv.Gzip(t, logOfSize(admit.SmallSize)))
	expectBusy(t, err)
	_, err = d.Verdicts.OfRun(t.Context(), larger)
	expectBusy(t, err)
	if verdict, err := d.Verdicts.OfRun(t.Context(), d.Send(triage.Origin{}, logOfSize(0))); err != nil || verdict.RaceCount != 1 {
		t.Errorf("verdict %+v, error %v", verdict, err)
	}
}

func TestDecodedFilesWeighMoreThanLogs(t *testing.T) {
	d := newDesk(t)
	d.capacity.working.Medium = fullLimiter()
	text := strings.Repeat(" ", admit.SmallSize/16)
	for _, name := range []string{"record.json", ".racedesk.yaml", "policy.yaml", "suppressions.json"} {
		_, _, err := d.Try(triage.Origin{}, testenv.Zip(t, map[string]string{name: text}))
		expectBusy(t, err)
	}
	d.Send(triage.Origin{}, text+logOfSize(0))
}

func TestPipesHoldNothingThatOtherUploadsNeed(t *testing.T) {
	const usualWindow = 8 << 20
	d := newDesk(t)
	d.capacity.receiving, d.capacity.windows = admit.NewLimiter("the test", 1, 0, 0), admit.NewLimiter("the test", usualWindow, 0, 0)
	encoder, _ := zstd.NewWriter(nil)
	log := encoder.EncodeAll([]byte(logOfSize(0)+fmt.Sprint(rand.Perm(5000))), nil)
	body, job := io.Pipe()
	ended := make(chan error)
	go func() {
		_, _, err := d.Ingest(t.Context(), Upload{Project: servicetest.Project, Origin: triage.Origin{Job: "piped"}, Body: body, Piped: true})
		_ = body.Close()
		ended <- err
	}()
	// This is more than is read to tell the format.
	_, _ = job.Write(log[:len(log)-1])
	d.Send(triage.Origin{}, string(log))
	_, _ = job.Write(log[len(log)-1:])
	if err := errors.Join(job.Close(), <-ended); err != nil || d.RunCount() != 2 {
		t.Errorf("error %v, %d runs", err, d.RunCount())
	}
}

func TestScratchSpaceIsSharedAndGivenBack(t *testing.T) {
	d := newDesk(t)
	const shared, ownScratch = 1 << 20, 4 << 20
	d.capacity.scratch = semaphore.NewWeighted(shared)
	_, _, err := d.Try(triage.Origin{}, testenv.TarGz(t, map[string]string{"a.log": logOfSize(ownScratch + shared)}))
	expectBusy(t, err)
	if !d.capacity.scratch.TryAcquire(shared) {
		t.Fatal("a refused upload kept its scratch space")
	}
	// It outgrows memory, and has room although the shared space is all taken.
	log := logOfSize(192 << 10)
	if run := d.Send(triage.Origin{}, testenv.Zip(t, map[string]string{"a.log": log})); d.text(run.Logs[0]) != log {
		t.Error("the stored log is not the one that was sent")
	}
}

func TestABusyServerMarksNoRunUnreadable(t *testing.T) {
	d := newDesk(t)
	d.Send(triage.Origin{}, logOfSize(0))
	d.Verdicts.Rereading.Small = fullLimiter()
	d.Must(d.Store.Update(func(tx *store.Tx) error { return tx.QueueReevaluation(1) }))
	_, err := d.Verdicts.Reevaluate(t.Context(), 1)
	expectBusy(t, err)
	_, err = d.Reindexer.Reindex(t.Context(), d.Project)
	expectBusy(t, err)
}

func TestAnUploadThatWasGivenUpIsNotRead(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := d.Ingest(ctx, Upload{Project: servicetest.Project, Body: strings.NewReader(logOfSize(0))}); !errors.Is(err, context.Canceled) || d.RunCount() != 0 {
		t.Errorf("error %v, %d runs", err, d.RunCount())
	}
}
