package runner

import (
	"context"
	"os"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// noteRepository adds what a server needs to show and follow clusters without reading the repository.
// None of it bears on the verdict, so whatever cannot be read is done without.
func (r *run) noteRepository(ctx context.Context, conflicts []parsers.Conflict) {
	if r.detectOnly {
		return
	}
	// Through a Root, no link leads out of the checkout.
	root, err := os.OpenRoot(r.root)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	facts := &triage.RepositoryFacts{}
	r.record.Repository = facts
	if !r.NoSource {
		facts.Source = evidence.Excerpts(conflicts, r.record.Checkout, r.redactor, func(file string) []byte {
			if info, err := root.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() >= evidence.MaxSourceFile {
				return nil
			}
			text, _ := root.ReadFile(file)
			return text
		})
	}
	if r.repo == nil {
		return
	}
	facts.Ancestry, _ = r.repo.Ancestry(ctx, "HEAD", triage.MaxAncestors)
	if text, err := owners.Find(root.FS()); err == nil && r.record.PR == 0 {
		facts.Codeowners = new(owners.WithoutAddresses(text))
	}
}
