package listing

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Conflicts change cores in batches, and these bound the memory that is on its way.
const (
	batchBytes   = 256 << 10
	batchesAhead = 4
)

// Scan reads a log into w, which works on another core meanwhile: fingerprints and JSON can take as
// long as the reading. It returns how many conflicts it read.
func Scan(name string, log io.Reader, w Writer) (conflicts int, err error) {
	batches, spare := make(chan []parsers.Conflict, batchesAhead), make(chan []parsers.Conflict, batchesAhead+2)
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error {
		for batch := range batches {
			for i := range batch {
				if err := w.Conflict(name, batch[i]); err != nil {
					return err
				}
			}
			clear(batch)
			spare <- batch[:0]
		}
		return nil
	})
	var batch []parsers.Conflict
	weight := 0
	send := func() error {
		select {
		case batches <- batch:
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case batch = <-spare:
		default:
			batch = nil
		}
		weight = 0
		return nil
	}
	summary, err := parsers.Scan(log, func(conflict parsers.Conflict) error {
		batch, conflicts = append(batch, conflict), conflicts+1
		if weight += frames.MemorySize(conflict); weight < batchBytes {
			return nil
		}
		return send()
	})
	_ = send()
	close(batches)
	err = cmp.Or(group.Wait(), err)
	w.Summary(name, summary)
	return conflicts, err
}
