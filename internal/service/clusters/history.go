package clusters

import "github.com/racedesk/racedesk/triage"

// history remembers what a tracker has read of the project's commits. One question can walk thousands of
// them, and a fix is held against many reports.
type history struct {
	commits map[string]commit
	answers map[Question]triage.Containment
	// walked counts the visits to commits.
	walked int
}

type commit struct {
	parents []string
	known   bool
}

func (t *Tracker) contains(hash, fix string) triage.Containment {
	if answer := t.tx.Containment(t.project, hash, fix); answer != "" {
		return answer
	}
	h, question := &t.history, Question{hash, fix}
	if h.answers == nil {
		h.commits, h.answers = map[string]commit{}, map[Question]triage.Containment{}
	}
	if h.answers[question] == "" {
		h.answers[question] = triage.History(t.parents).Contains(hash, fix)
	}
	return h.answers[question]
}

func (t *Tracker) parents(hash string) ([]string, bool) {
	t.history.walked++
	found, read := t.history.commits[hash]
	if !read {
		found.parents, found.known = t.tx.CommitHistory(t.project)(hash)
		t.history.commits[hash] = found
	}
	return found.parents, found.known
}
