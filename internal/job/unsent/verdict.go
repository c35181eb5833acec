package unsent

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/redact"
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
	b, err := unpack(ctx, upload)
	if err != nil {
		return triage.Verdict{}, err
	}
	defer b.Close()
	return judge(ctx, b, upload)
}

// judge gives the verdict as briefly as a server answers it.
func judge(ctx context.Context, b *bundle.Bundle, upload client.Upload) (none triage.Verdict, err error) {
	if err := b.ReadPolicy(); err != nil {
		return none, err
	}
	redactor, err := redact.New(cmp.Or(b.Policy, &policy.File{}).Redact, nil)
	if err != nil {
		return none, err
	}
	if err := b.ReadRecord(redactor); err != nil {
		return none, err
	}
	origin, err := b.Origin(upload.Origin, false)
	if err != nil {
		return none, err
	}
	project := triage.Project{Name: upload.Project}
	found := triage.Evidence{Record: b.Record, LogProblem: b.LogProblem, Job: origin.Job, Repository: project.Repository(), Now: time.Now()}
	// A fork's rules count only where the default branch has them too, which only a server knows.
	if b.Record != nil && !origin.Trust.Untrusted() {
		found.Rules, found.MaxDays = b.ReadRules(), b.Record.MaxSuppressionDays
	}
	if b.Record.IsStress() && b.Policy != nil && origin.OnDefaultBranch(project) && b.Policy.RequiresDetector(origin.Job) {
		b.Record.DetectorRequired = true
	}
	if found.Logs, err = b.ReadLogs(ctx, bundle.Discard); err != nil {
		return none, err
	}
	verdict := triage.DecideUpload(found, triage.Receipt{Origin: origin})
	run := triage.Run{Result: verdict.Result, Reasons: verdict.Reasons, Scope: verdict.Scope, RaceCount: verdict.RaceCount}
	if b.Record != nil {
		run.Detector = b.Record.Detector
	}
	return run.Brief(), nil
}

// Proof judges a proof's folder as a server would.
func Proof(ctx context.Context, upload client.Upload) (proof triage.Proof, err error) {
	b, err := unpack(ctx, upload)
	if err != nil {
		return proof, err
	}
	defer b.Close()
	proof, sides, err := b.ReadProof(ctx, nil, bundle.Discard, time.Now())
	if err != nil {
		return proof, err
	}
	origin, err := b.Origin(upload.Origin, false)
	proof.JudgeUpload(sides[0], sides[1], origin.Trust)
	return proof.Brief(), err
}

// unpack reads the very form that would have been sent, so that the same files count as logs.
func unpack(ctx context.Context, upload client.Upload) (*bundle.Bundle, error) {
	form := upload.Form()
	defer func() { _ = form.Close() }()
	return bundle.Unpack(ctx, form, bundle.Options{
		ContentType: form.ContentType, Limits: bundle.DefaultLimits,
		ScratchFile: func() (*os.File, error) { return os.CreateTemp("", "racedesk-verdict-") },
	})
}
