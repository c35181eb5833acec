// Package demo fills a store with the recorded output of the examples. record.sh records it again.
package demo

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const project = "demo/shop"

//go:embed logs/*.log
var logs embed.FS

// history is made up, oldest first. Only the logs are real.
var history = []struct {
	age    time.Duration
	log    string
	origin triage.Origin
}{
	{122 * time.Hour, "gcc-racy.log", triage.Origin{Job: "tsan-gcc", RunID: "ci-7038", Branch: "main", Commit: "8c41e07"}},
	{121 * time.Hour, "go-inventory.log", triage.Origin{Job: "go-race", RunID: "ci-7038", Branch: "main", Commit: "8c41e07"}},
	{75 * time.Hour, "go-racy.log", triage.Origin{Job: "go-race", RunID: "ci-7039", Branch: "longer-sessions", PR: 212, Commit: "b27a9d4"}},
	{51 * time.Hour, "loom-racy.log", triage.Origin{Job: "loom", RunID: "ci-7040", Branch: "main", Commit: "e5d0c13"}},
	{27 * time.Hour, "clang-racy.log", triage.Origin{Job: "tsan-clang", RunID: "ci-7041", Branch: "main", Commit: "3f9d0b2"}},
	{5 * time.Hour, "loom-racy.log", triage.Origin{Job: "loom", RunID: "ci-7042", Branch: "main", Commit: "71ac6fe"}},
	{4 * time.Hour, "go-racy.log", triage.Origin{Job: "go-race", RunID: "ci-7042", Branch: "main", Commit: "71ac6fe"}},
	{20 * time.Minute, "go-repaired.log", triage.Origin{Job: "go-race", RunID: "ci-7043", Branch: "lock-the-stock", PR: 215, Commit: "d94b358"}},
}

// Load uploads the demo's runs through the pipeline that every upload takes.
func Load(ctx context.Context, into *store.Store) error {
	now := time.Now().UTC().Truncate(time.Second)
	for _, run := range history {
		log, err := logs.ReadFile("logs/" + run.log)
		if err != nil {
			return err
		}
		pipeline := ingest.New(into, func() time.Time { return now.Add(-run.age) })
		upload := ingest.Upload{Project: project, Origin: run.origin, Body: bytes.NewReader(log)}
		if _, _, err := pipeline.Ingest(ctx, upload); err != nil {
			return fmt.Errorf("load the demo's %s: %w", run.log, err)
		}
	}
	return nil
}
