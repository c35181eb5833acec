// Package demo fills a store with eight weeks of a made-up project. Its logs are the recorded output of
// the examples, which record.sh records again, and all of it goes through the real pipeline and actions.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/store"
)

const (
	projectName = "demo/shop"
	day         = 24 * time.Hour
	// days is how long ago the history starts. Every date in this package is a number of days ago.
	days = 56
)

// shop is the project as its history is played.
type shop struct {
	ctx context.Context
	*service.Services
	pipeline *ingest.Pipeline
	chance   *rand.Rand
	// end is the present, and now the moment that is being played.
	end, now time.Time
	daysAgo  int
	// head and parent are the latest commits of main, and commits counts those of all branches.
	head, parent string
	commits      int
}

// Load plays the history into a new store, which it makes unfit for data that must last.
func Load(ctx context.Context, into *store.Store) error {
	into.SkipSyncs()
	s := &shop{ctx: ctx, chance: rand.New(rand.NewPCG(7, 41)), end: time.Now().UTC().Truncate(time.Second)}
	s.Services = service.New(into, func() time.Time { return s.now }, nil)
	s.pipeline = ingest.New(s.Services)
	for s.daysAgo = days; s.daysAgo >= 0; s.daysAgo-- {
		if err := s.playDay(); err != nil {
			return fmt.Errorf("load the demo, %d days ago: %w", s.daysAgo, err)
		}
	}
	return nil
}

func (s *shop) playDay() error {
	s.now = s.end.Add(-time.Duration(s.daysAgo)*day - 2*time.Hour)
	err := errors.Join(s.pushToMain(), s.pushToPulls())
	for _, act := range story[s.daysAgo] {
		s.now = s.now.Add(3 * time.Minute)
		err = errors.Join(err, act(s))
	}
	if err != nil {
		return err
	}
	_, err = s.Verdicts.Reevaluate(s.ctx, math.MaxInt)
	return err
}
