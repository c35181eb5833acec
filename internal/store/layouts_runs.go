package store

import (
	"slices"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// The layouts of what is stored with each run. They are part of the format: see packed for how to add to one.

// scopeCommitLength is how much of the commit a run's scope names.
const scopeCommitLength = 12

func runLayout(p *packer, stored *storedRun) { runLayoutWith(p, stored, reasonsLayout) }

func runLayoutWith(p *packer, stored *storedRun, reasons func(*packer, *[]triage.Reason)) {
	p.text(&stored.digest)
	run := &stored.Run
	packTemplate(p, run, func() {
		// The ID is the key.
		run.ID = 0
		commit := run.Commit
		if p.text(&run.Commit, &run.TestedCommit, &run.Branch, &run.RunID); p.reading {
			commit = run.Commit
		}
		packNumber(p, &run.PR, &run.RaceCount)
		p.time(&run.ReceivedAt)
		p.sharedText(&run.FirstConflict)
		p.sharedTextWith(&run.Scope, commit[:min(len(commit), scopeCommitLength)])
		reasons(p, &run.Reasons)
		packEach(&run.Logs, func(log *triage.RunLog) {
			p.sharedText(&log.Name)
			p.text(&log.SHA256)
			packNumber(p, &log.Size)
		})
	})
}

// textsOf gives the texts of a run that its record and its verdict inputs repeat. They never change.
func textsOf(run triage.Run) []string {
	texts := []string{run.Commit, run.TestedCommit, run.Branch, run.RunID}
	for _, log := range run.Logs {
		texts = append(texts, log.SHA256)
	}
	return texts
}

func reasonsLayout(p *packer, reasons *[]triage.Reason) {
	packList(p, reasons, func(reason *triage.Reason) { packShared(p, reason) })
}

func baselineLayout(p *packer, baseline **triage.Baseline) {
	packWithin(baseline, func(baseline *triage.Baseline) {
		p.text(&baseline.Commit)
		packList(p, &baseline.Fingerprints, p.sharedText)
		packEach(&baseline.Comparisons, func(c *triage.Comparison) {
			p.sharedText(&c.Fingerprint)
			p.text(&c.Commit)
		})
	})
}

func recordLayout(p *packer, record *triage.Record) {
	packTemplate(p, record, func() {
		p.text(&record.RunID, &record.Commit, &record.TestedCommit, &record.BaseCommit, &record.Branch, &record.LogSHA256)
		packNumber(p, &record.PR, &record.RaceCount, &record.SuppressedCount)
		packNumber(p, &record.DurationMS)
		p.time(&record.StartedAt)
		p.sharedText(&record.FirstConflict)
		reasonsLayout(p, &record.Reasons)
		baselineLayout(p, &record.Baseline)
		packWithin(&record.Tests, func(tests *triage.TestCounts) { packNumber(p, &tests.Run, &tests.Skipped) })
		// Each of these changes at a pace of its own, and would have the others stored again.
		packShared(p, &record.Checkout)
		packShared(p, &record.DetectorOptions)
		packShared(p, &record.Instrumentation)
		packShared(p, &record.Dependencies)
		packShared(p, &record.Exclusions)
		packShared(p, &record.Models)
		packShared(p, &record.ChangedPaths)
		packShared(p, &record.Change)
		packShared(p, &record.AccessLines)
		packShared(p, &record.Reruns)
		packShared(p, &record.Problems)
		packShared(p, &record.Warnings)
	})
}

func verdictInputsLayout(p *packer, g *VerdictInputs) { verdictInputsLayoutWith(p, g, rulesLayout) }

func rulesLayout(p *packer, rules *[]suppressions.Rule, ready *RuleSet) {
	if ready == nil || len(ready.Rules) != len(*rules) {
		packShared(p, rules)
		return
	}
	p.writeShared(ready.encoded)
	*rules = nil
}

func verdictInputsLayoutWith(p *packer, g *VerdictInputs, rules func(*packer, *[]suppressions.Rule, *RuleSet)) {
	packTemplate(p, g, func() {
		ownCount := min(max(0, len(g.Rules)-g.Registered), len(g.Rules))
		own, registered := g.Rules[:ownCount], g.Rules[ownCount:]
		rules(p, &own, nil)
		rules(p, &registered, g.Registry)
		g.Rules, g.Registry = slices.Concat(own, registered), nil
		packNumber(p, &g.Registered)
		p.time(&g.JudgedAt)
		baselineLayout(p, &g.Baseline)
		packList(p, &g.Earlier, func(run *triage.ID) { packNumber(p, run) })
		packEach(&g.Received, func(log *ReceivedLog) { p.text(&log.SHA256) })
	})
}

func trialLayout(p *packer, trial *triage.Trial) {
	packTemplate(p, trial, func() {
		p.sharedText(&trial.Workload)
		packNumber(p, &trial.Before)
	})
}

// occurrencesLayout has no template: occurrences outnumber all else, and are read by the thousand.
func occurrencesLayout(p *packer, all *[]triage.Occurrence) {
	occurrencesLayoutWith(p, all, func(_ *triage.Occurrence, text *string) { p.sharedText(text) })
}

func occurrencesLayoutWith(p *packer, all *[]triage.Occurrence, sharedText func(*triage.Occurrence, *string)) {
	packList(p, all, func(o *triage.Occurrence) {
		packNumber(p, &o.Cluster, &o.Variant, &o.Leader)
		packNumber(p, &o.Count, &o.Log, &o.Lines.Start, &o.Lines.End)
		isNew, isOld := o.Baseline == triage.NewInChange, o.Baseline == triage.PreExisting
		switch p.flags(&o.First, &o.Excused, &isNew, &isOld, &o.Forced); {
		case isNew:
			o.Baseline = triage.NewInChange
		case isOld:
			o.Baseline = triage.PreExisting
		default:
			o.Baseline = triage.UnknownNovelty
		}
		sharedText(o, &o.Fingerprint)
		sharedText(o, &o.Test)
	})
}
