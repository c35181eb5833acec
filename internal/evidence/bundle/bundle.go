// Package bundle reads the body of an upload: a log, an archive or a form, with or without a record.
// The server reads uploads with it, and so does a client that could not reach the server.
package bundle

import (
	"context"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// Options say what a body is, and what unpacking it may use.
type Options struct {
	// ContentType matters only if it says multipart. Size is the body's length, where that is known.
	ContentType string
	Size        int64
	// Piped says that the body may be the output of a job that is still running.
	Piped  bool
	Limits Limits

	// ScratchFile makes the file that holds a large upload while it is read.
	ScratchFile func() (*os.File, error)
	// ScratchSpace and TakeWindow, if set, share out disk space and the memory of zstd decoders among uploads.
	ScratchSpace *semaphore.Weighted
	TakeWindow   func(ctx context.Context, bytes int64) (release func(), err error)
}

// Bundle is an unpacked upload. A run is read with ReadPolicy, ReadRecord, ReadRules, ReadAncestry and
// ReadLogs, in that order, and a proof with ReadProof. An error about the upload itself is a refusal.
type Bundle struct {
	// Policy is nil if the upload has none that is valid. ReadRecord redacts PolicyText.
	Policy     *policy.File
	PolicyText string
	// Record is nil for bare logs.
	Record *triage.Record
	// LogProblem says that the log which the record names is missing.
	LogProblem string
	// RunLogs lists the logs that were read, as redacted, and Skipped the files that were left out.
	RunLogs []triage.RunLog
	Skipped []triage.SkippedFile

	spool    *spool
	files    []file
	contents contents
	redactor *redact.Redactor
}

// Unpack reads a body to its end. The caller closes the bundle.
func Unpack(ctx context.Context, body io.Reader, options Options) (*Bundle, error) {
	u := newUnpacker(ctx, options)
	if err := u.body(body); err != nil {
		u.spool.close()
		return nil, err
	}
	return &Bundle{Skipped: u.skipped, spool: u.spool, files: u.files}, nil
}

// Close frees the memory and the scratch file.
func (b *Bundle) Close() { b.spool.close() }

// decodedWeight is for a file that is decoded whole, and so takes many times its size in memory.
const decodedWeight = 16

// Weight estimates the cost of reading the bundle, in bytes of log, and counts its files.
func (b *Bundle) Weight() (weight int64, files int) {
	for _, f := range b.files {
		if f.isRecord() || f.field == policyField || f.field == evidence.ProofField ||
			slices.ContainsFunc([]string{policy.FileName, evidence.PolicyFile, evidence.RulesFile}, f.named) {
			weight += decodedWeight * f.size
		} else {
			weight += f.size
		}
	}
	return weight, len(b.files)
}
