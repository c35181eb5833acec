package serverless

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// JobResult is what one job tells the others: enough to write its part of the comment.
type JobResult struct {
	Run     triage.Run           `json:"run"`
	Verdict triage.Verdict       `json:"verdict"`
	Record  *triage.Record       `json:"record"`
	URL     string               `json:"url"`
	Proofs  []triage.StoredProof `json:"proofs,omitempty"`
	// Required names the jobs that the commit must have a run of.
	Required []string `json:"required"`
	// Unread is what the job learnt of its earlier attempts that no check run carries.
	Unread []triage.Reason `json:"unread,omitempty"`
}

const (
	// wholeFindings is more than a comment has room to show with their stacks.
	wholeFindings = 40
	maxUnpacked   = 32 << 20
)

func (s JobResult) reported() views.ReportedRun {
	s.Verdict.Record, s.Verdict.Proofs = s.Record, s.Proofs
	if s.Record != nil {
		s.Verdict.Checkout = s.Record.Checkout
	}
	return views.ReportedRun{Run: s.Run, Verdict: s.Verdict, URL: s.URL}
}

// encode fits the result into a check run. It gives up detail first, then findings, and never the result.
func (s JobResult) encode() (string, error) {
	s = s.trimmed()
	all := len(s.Verdict.Findings)
	warnings := slices.Clip(s.Verdict.Warnings)
	for {
		data, err := pack(s)
		switch {
		case err != nil || len(data) <= github.MaxJobData:
			return data, err
		case len(s.Verdict.Findings) > 1:
			s.Verdict.Findings = s.Verdict.Findings[:len(s.Verdict.Findings)/2]
			note := fmt.Sprintf("%d more conflicts are left out of this comment and its counts. The job's artifact has all.", all-len(s.Verdict.Findings))
			s.Verdict.Warnings = append([]string{note}, warnings...)
		case s.Record != nil:
			s.Record, s.Proofs, s.Verdict = nil, nil, triage.Verdict{Warnings: []string{"This job's evidence is too large to show here. Its artifact has all."}}
			s.Run.Reasons = slices.CompactFunc(slices.Clone(s.Run.Reasons), func(a, b triage.Reason) bool { return a.Code == b.Code })
		default:
			return "", errors.New("the job's result is too large for a check run")
		}
	}
}

// trimmed drops what no comment shows.
func (s JobResult) trimmed() JobResult {
	if s.Record == nil {
		return s
	}
	record := *s.Record
	record.Reasons, record.ChangedPaths, record.Dependencies, record.Instrumentation, record.Baseline = nil, nil, nil, nil, nil
	record.Reused = nil
	record.Exclusions = slices.DeleteFunc(slices.Clone(record.Exclusions), func(e triage.Exclusion) bool { return !e.ReasonAdded })
	s.Record, s.Verdict.Reasons, s.Verdict.Baseline = &record, nil, nil
	s.Verdict.Findings = views.ByUrgency(s.Verdict.Findings)
	for i := wholeFindings; i < len(s.Verdict.Findings); i++ {
		conflict := &s.Verdict.Findings[i].Conflict
		brief := parsers.Conflict{Detector: conflict.Detector, Kind: conflict.Kind, Test: conflict.Test}
		for _, site := range record.Checkout.Sites(*conflict) {
			brief.Accesses = append(brief.Accesses, parsers.Access{Op: site.Access.Op, Thread: site.Access.Thread, Stack: []parsers.Frame{site.Frame}})
		}
		*conflict = brief
	}
	return s
}

// pack gives text that can stand in an HTML comment.
func pack(value any) (string, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(packer).Encode(value), packer.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

func unpack(data string, into any) error {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return err
	}
	// Only at the end is the checksum compared.
	whole, err := io.ReadAll(io.LimitReader(text, maxUnpacked))
	if err != nil {
		return err
	}
	return json.Unmarshal(whole, into)
}

func decode(check github.JobCheck, commit string) (result JobResult, err error) {
	err = unpack(check.Data, &result)
	result.Run.ID, result.Run.Commit = triage.ID(check.ID), commit
	return result, err
}

// commitResults is what the check runs of a commit carry.
type commitResults struct {
	// jobs has the newest first.
	jobs   []JobResult
	unread []triage.Reason
}

func decodeAll(checks []github.JobCheck, commit string) (all commitResults) {
	for _, check := range checks {
		if result, err := decode(check, commit); err == nil {
			all.jobs = append(all.jobs, result)
			continue
		}
		all.unread = append(all.unread, triage.Reason{
			Code: triage.CodeArtifactMissing, Message: fmt.Sprintf("the result in check run %d cannot be read", check.ID),
			Remedy: "Use one version of racedesk in all jobs, and push again.",
		})
	}
	slices.SortFunc(all.jobs, func(a, b JobResult) int { return cmp.Compare(b.Run.ID, a.Run.ID) })
	return all
}
