package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

func proofResult(proof triage.Proof) string {
	if proof.Verified {
		return "verified"
	}
	return "not verified"
}

// proofStanding says what the proof shows of one finding.
func proofStanding(finding triage.ProofFinding) string {
	switch {
	case finding.Fixed:
		return "fixed"
	case finding.Before == 0 && !finding.Hunted && finding.After > 0:
		return "new"
	case finding.Remains():
		return "still there"
	case finding.Targeted:
		return "not proven"
	}
	return "not targeted"
}

func proofCounts(proof triage.Proof, finding triage.ProofFinding) string {
	return fmt.Sprintf("%d of %d before, %d of %d after", finding.Before, proof.Before.Runs, finding.After, proof.After.Runs)
}

// proofExperiments words each of a finding's further runs.
func proofExperiments(finding triage.ProofFinding) (lines []string) {
	e := finding.Experiments
	if e.Before.Runs > 0 {
		lines = append(lines, "before, under a plan: fired in "+e.Before.String())
	}
	for i, attempts := range []triage.Attempts{e.After, e.WithoutSleeps, e.EarlierTests, e.LaterTests} {
		var parts []string
		if attempts.Runs > 0 && e.Before.Runs > 0 {
			parts = append(parts, "fired in "+attempts.String()+" under the plan")
		} else if attempts.Runs > 0 {
			parts = append(parts, "fired in "+attempts.String())
		}
		if search := attempts.Search; search.Hits > 0 {
			parts = append(parts, "a search made it fire in run "+grouped(search.Runs))
		} else if search.Runs > 0 {
			parts = append(parts, "a search of "+counted(search.Runs, "run")+" could not make it fire")
		}
		if attempts.Runs == 0 && attempts.Problem != "" {
			parts = append(parts, attempts.Problem)
		}
		if len(parts) > 0 {
			name := []string{"after", "without the new sleeps", "earlier tests, later code", "later tests, earlier code"}[i]
			lines = append(lines, name+": "+strings.Join(parts, "; "))
		}
	}
	if e.Exercised {
		lines = append(lines, "the later tests still run both sides")
	}
	return lines
}

func proofCommand(proof triage.Proof) string {
	return strings.Join(mdEach(proof.Command, printable.ShellWord), " ")
}

const noDetectorNote = "No race detector was involved: the proof rests on the invariants of a stress test."

// ProofSummary gives a proof in a few lines for a terminal.
func ProofSummary(proof triage.Proof) string {
	var out strings.Builder
	line := func(indent, format string, args ...any) {
		out.WriteString(indent + mdLine(fmt.Sprintf(format, args...)) + "\n")
	}
	line("", "%s: %s", proofResult(proof), proof.Statement())
	for _, finding := range proof.Findings {
		line("  ", "%s: %s (%s)", proofStanding(finding), finding.Title, proofCounts(proof, finding))
		for _, experiment := range proofExperiments(finding) {
			line("    ", "%s", experiment)
		}
	}
	for _, refusal := range proof.Refusals {
		line("  ", "%s: %s", refusal.Code, refusal.Message)
	}
	for _, warning := range proof.Warnings {
		line("  ", "warning: %s", warning)
	}
	if proof.NoDetector {
		line("  ", noDetectorNote)
	}
	return out.String()
}

// ProofPacket gives a proof as a reviewer reads it, in Markdown.
func ProofPacket(proof triage.Proof) string {
	var m markdown
	m.paragraph("# Proof of a fix")
	m.list([]string{packetProof(triage.StoredProof{Proof: proof})})
	return strings.TrimSuffix(m.String(), "\n")
}

// maxProofLines keeps a proof small enough for its section of a comment.
const maxProofLines = 8

// packetProof gives a proof as one item of a list.
func packetProof(stored triage.StoredProof) string {
	proof := stored.Proof
	head := fmt.Sprintf("**%s**, from %s to %s: %s.", capitalised(proofResult(proof)),
		mdCode(abbreviatedCommit(proof.Before.Commit)), mdCode(abbreviatedCommit(proof.After.Commit)), proof.Statement())
	lines := mdEach(proof.Refusals, func(refusal triage.Objection) string { return mdText(refusal.Message) })
	lines = append(lines, mdEach(proof.Warnings, mdText)...)
	lines = append(lines, mdEach(proof.Findings, func(finding triage.ProofFinding) string {
		line := fmt.Sprintf("%s: %s (%s)", capitalised(proofStanding(finding)), mdText(finding.Title), proofCounts(proof, finding))
		return strings.Join(append([]string{line}, mdEach(proofExperiments(finding), func(text string) string { return mdText(capitalised(text)) })...), ". ")
	})...)
	if more := len(lines) - maxProofLines; more > 0 {
		lines = append(lines[:maxProofLines], "and "+grouped(more)+" more")
	}
	if command := proofCommand(proof); command != "" {
		lines = append(lines, "Command: "+mdCode(command))
	}
	if len(proof.With) > 0 {
		lines = append(lines, "Carried back to the earlier commit: "+packetNames(proof.With))
	}
	if proof.NoDetector {
		lines = append(lines, noDetectorNote)
	}
	return strings.Join(append([]string{head}, lines...), "\n  - ")
}

// proofs lists each proof of the commit once, though every run of it has them.
func (r Report) proofs() []string {
	var items []string
	for _, run := range r.Runs {
		for _, proof := range run.Verdict.Proofs {
			if item := packetProof(proof); !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items
}
