package unsent

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/triage"
)

// Verdict judges a run with no server. A run's folder gets what racedesk gate would say, and anything else
// what a server that knows nothing of the project would.
func Verdict(ctx context.Context, upload client.Upload) (triage.Verdict, error) {
	if _, err := os.Stat(filepath.Join(upload.Paths[0], evidence.RecordFile)); err == nil {
		loaded, err := evidence.Load(upload.Paths[0])
		if err != nil {
			return triage.Verdict{}, err
		}
		loaded.Now = time.Now()
		return triage.Decide(loaded), nil
	}
	run, err := inScratchStore(ctx, upload, (*ingest.Pipeline).Ingest)
	return run.Brief(), err
}

// Proof judges a proof's folder as a server would.
func Proof(ctx context.Context, upload client.Upload) (triage.Proof, error) {
	stored, err := inScratchStore(ctx, upload, (*ingest.Pipeline).IngestProof)
	return stored.Proof, err
}

func inScratchStore[T any](ctx context.Context, upload client.Upload,
	take func(*ingest.Pipeline, context.Context, ingest.Upload) (T, bool, error)) (taken T, err error) {
	dir, remove, err := tempdir.New("racedesk-verdict-")
	if err != nil {
		return taken, err
	}
	defer remove()
	scratch, err := store.Open(dir)
	if err != nil {
		return taken, err
	}
	defer func() { _ = scratch.Close() }()
	form := upload.Form()
	defer func() { _ = form.Close() }()
	taken, _, err = take(ingest.New(scratch, time.Now), ctx, ingest.Upload{
		Project: upload.Project, Origin: upload.Origin, Body: form, ContentType: form.ContentType,
	})
	return taken, err
}
