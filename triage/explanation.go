package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Explained carries what the source said about a conflict to whoever has only the log and the record.
type Explained struct {
	// Stacks is the StacksKey of the conflicts that it is for.
	Stacks      string               `json:"stacks"`
	Variable    string               `json:"variable,omitempty"`
	Accesses    []ExplainedAccess    `json:"accesses,omitempty"`
	Explanation *parsers.Explanation `json:"explanation,omitempty"`
}

// ExplainedAccess holds the fields of a parsers.Access that come from the source.
type ExplainedAccess struct {
	Locks     []string `json:"locks,omitzero"`
	ReadLocks []string `json:"read_locks,omitempty"`
	Code      string   `json:"code,omitempty"`
	Within    string   `json:"within,omitempty"`
}

// StacksKey is the same for conflicts that the source explains alike. Folders and function names
// stay out of it, since a server may redact them further.
func StacksKey(conflict parsers.Conflict) string {
	text := []byte(conflict.Kind)
	if conflict.Location != nil {
		text = append(text, conflict.Location.Name...)
	}
	for _, access := range conflict.Accesses {
		text = fmt.Appendf(text, "\n%s %d", access.Op, len(access.Holds))
		for _, frame := range access.Stack {
			text = fmt.Appendf(text, " %s:%d:%d", path.Base(frames.ToSlash(frame.File)), frame.Line, frame.Column)
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// ExplainedOf takes the explanations out of conflicts that have been given them, for a record.
func ExplainedOf(conflicts []parsers.Conflict) []Explained {
	var all []Explained
	positions := map[string]int{}
	for _, conflict := range conflicts {
		each := Explained{Stacks: StacksKey(conflict), Variable: conflict.Variable, Explanation: conflict.Explanation}
		known := each.Variable != "" || each.Explanation != nil
		for _, access := range conflict.Accesses {
			each.Accesses = append(each.Accesses, ExplainedAccess{access.Locks, access.ReadLocks, access.Code, access.Within})
			known = known || access.Locks != nil || access.Code != "" || access.Within != ""
		}
		if at, seen := positions[each.Stacks]; known && !seen {
			all, positions[each.Stacks] = append(all, each), len(all)
		} else if seen && each.Variable != all[at].Variable {
			// Two folders have files alike to the line, and the key cannot tell whose variable is meant.
			all[at].Variable, all[at].Explanation = "", nil
		}
	}
	return all
}

// Explain gives a copy of the logs whose conflicts have the record's explanations. The record may be nil.
func (r *Record) Explain(logs []Log) []Log {
	if r == nil || len(r.Explained) == 0 {
		return logs
	}
	byStacks := make(map[string]Explained, len(r.Explained))
	for _, each := range r.Explained {
		byStacks[each.Stacks] = each
	}
	logs = slices.Clone(logs)
	for i := range logs {
		logs[i].Reports = slices.Clone(logs[i].Reports)
		for j := range logs[i].Reports {
			conflict := &logs[i].Reports[j].Conflict
			if each, found := byStacks[StacksKey(*conflict)]; found {
				each.applyTo(conflict)
			}
			if isNamedBySource(*conflict) {
				logs[i].Reports[j].Fingerprint = Fingerprint(*conflict)
			}
		}
	}
	return logs
}

func (e Explained) applyTo(conflict *parsers.Conflict) {
	conflict.Variable, conflict.Explanation = e.Variable, e.Explanation
	conflict.Accesses = slices.Clone(conflict.Accesses)
	for i, known := range e.Accesses[:min(len(e.Accesses), len(conflict.Accesses))] {
		access := &conflict.Accesses[i]
		access.Locks, access.ReadLocks, access.Code, access.Within = known.Locks, known.ReadLocks, known.Code, known.Within
	}
}
