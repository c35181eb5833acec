package store

import (
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// A command may have been stored when redaction knew fewer flags, so it is redacted again as it is read.
// That also keeps an old run comparable with a rerun of the same command.

func redactRun(run *triage.Run) {
	run.Command, run.Scope = redactCommand(run.Command), redact.Stored(run.Scope)
}

func redactRecord(record *triage.Record) {
	if record != nil {
		record.Command, record.TestTarget = redactCommand(record.Command), redact.Stored(record.TestTarget)
	}
}

func redactProof(proof *triage.Proof) {
	proof.Command = redactCommand(proof.Command)
	redactRecord(proof.Before.Record)
	redactRecord(proof.After.Record)
}

func redactCommand(command []string) []string { return (*redact.Redactor)(nil).Args(command) }
