package retention

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// Every run is old at once and shares its log, so the sweep is always about to remove a file that an upload or a backup needs.
func TestUploadsRetentionAndBackupsAtOnce(t *testing.T) {
	const clients, uploads = 4, 60
	d := newDesk(t)
	var kept, removed, swept atomic.Int64
	var uploading, tidying sync.WaitGroup
	for client := range clients {
		uploading.Go(func() {
			for n := client * uploads; n < (client+1)*uploads; n++ {
				// A bare log is never clean, so it must outlast the clean runs that share its text.
				body, bare := fmt.Sprintf("%d\n%s", n%uploads/3, testenv.CleanLog), n%25 == 0
				if !bare {
					body = testenv.Zip(t, map[string]string{"record.json": testenv.ScriptRecord(map[string]any{"commit": commit(n)}), "output.log": body})
				}
				upload := ingest.Upload{Project: d.project.Name, Origin: triage.Origin{Commit: commit(n)}, Body: strings.NewReader(body)}
				if _, _, err := d.pipeline.Ingest(t.Context(), upload); err != nil {
					t.Error(err)
				} else if bare {
					kept.Add(1)
				}
			}
		})
	}
	busy, done := context.WithCancel(t.Context())
	tidy := func() {
		runs, err := Remove(t.Context(), d.store, d.now.Add(day))
		logs, failure := d.store.SweepLogs(t.Context())
		removed.Add(int64(runs))
		if swept.Add(int64(logs)); errors.Join(err, failure) != nil {
			t.Error(err, failure)
		}
	}
	tidying.Go(func() {
		for busy.Err() == nil {
			tidy()
		}
	})
	tidying.Go(func() {
		for last := false; !last; {
			last = busy.Err() != nil
			var backup bytes.Buffer
			acknowledged := int(kept.Load())
			err := d.store.Backup(t.Context(), &backup)
			_, report, failure := store.Restore(t.Context(), t.TempDir(), &backup)
			if errors.Join(err, failure) != nil || !report.Consistent || report.UnusedLogs > 0 || report.Runs < acknowledged {
				t.Errorf("after %d lasting runs: %+v, %v, %v", acknowledged, report, err, failure)
			}
		}
	})
	uploading.Wait()
	done()
	tidying.Wait()
	tidy()
	d.wantRemoved()
	if removed.Load()+kept.Load() != clients*uploads || swept.Load() == 0 {
		t.Errorf("%d runs were kept, and %d runs and %d logs removed", kept.Load(), removed.Load(), swept.Load())
	}
}
