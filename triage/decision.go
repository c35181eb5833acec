package triage

import (
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

// Action is something that happens to a cluster.
type Action string

// What people do to a cluster.
const (
	Confirm     Action = "confirm"
	Assign      Action = "assign"
	SetSeverity Action = "severity"
	Note        Action = "note"
	Link        Action = "link"
	Unlink      Action = "unlink"
	ProposeFix  Action = "propose-fix"
	MarkFixed   Action = "fix"
	Reopen      Action = "reopen"
	Merge       Action = "merge"
	Split       Action = "split"
	// Undo takes back the merge, or else the split, that put the cluster where it is.
	Undo Action = "undo"
)

// What else a cluster's history holds.
const (
	Verify    Action = "verified"
	Land      Action = "landed"
	Regress   Action = "regressed"
	Doubt     Action = "ancestry-unknown"
	Unmerge   Action = "unmerged"
	Unsplit   Action = "unsplit"
	Reindexed Action = "reindexed"
	Bisected  Action = "bisected"
)

const (
	maxNoteLength = 10000
	maxNameLength = 200
	maxURLLength  = 2000
)

// Decision is what a person asks to be done to a cluster. Each action reads the fields that it needs.
type Decision struct {
	Action Action `json:"action"`
	// Note may come with any action.
	Note string `json:"note,omitempty"`
	// Owners is empty to follow CODEOWNERS again, and Severity is empty for none.
	Owners   []string `json:"owners,omitempty"`
	Severity string   `json:"severity,omitempty"`
	URL      string   `json:"url,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Into     ID       `json:"into,omitempty"`
	// Keys are those of the line pairs or call paths to split off.
	SplitBy SplitBy  `json:"split_by,omitempty"`
	Keys    []string `json:"keys,omitempty"`
	// AsSeen refuses a cluster that has been merged into another, and does not act on that one.
	// To undo a merge, Into must then name its whole.
	AsSeen bool `json:"-"`
	// Shown has the stamps of the clusters as a page showed them. The decision may not replace what has changed since.
	Shown map[ID]Stamp `json:"-"`
}

// Event is one entry of a cluster's history.
type Event struct {
	ID      ID        `json:"id"`
	Cluster ID        `json:"cluster"`
	Action  Action    `json:"action"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	Note    string    `json:"note,omitempty"`
	// Detail is the value that was set: owners, a severity or a URL.
	Detail string `json:"detail,omitempty"`
	Commit string `json:"commit,omitempty"`
	Run    ID     `json:"run,omitempty"`
	Proof  ID     `json:"proof,omitempty"`
	// Part and Whole are the two clusters of a merge or a split.
	Part  ID `json:"part,omitempty"`
	Whole ID `json:"whole,omitempty"`
}

// Normalize trims what was typed, and refuses what no action could take.
func (d *Decision) Normalize() error {
	d.Note = strings.TrimSpace(strings.ReplaceAll(d.Note, "\r\n", "\n"))
	d.URL, d.Commit = strings.TrimSpace(d.URL), strings.ToLower(strings.TrimSpace(d.Commit))
	d.Severity = strings.ToLower(strings.TrimSpace(d.Severity))
	owners, err := ParseOwners(d.Owners)
	if err != nil {
		return err
	}
	d.Owners = owners
	address, err := url.Parse(d.URL)
	switch {
	case utf8.RuneCountInString(d.Note) > maxNoteLength:
		return refusal.Invalid.Errorf("the note is longer than %d characters", maxNoteLength)
	case d.Commit != "" && !IsCommitHash(d.Commit):
		return refusal.Invalid.Errorf("%.80q is not a commit's hash: give at least 7 of its digits, not a branch or a tag", d.Commit)
	case d.URL != "" && (err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Host == "" || len(d.URL) > maxURLLength):
		return refusal.Invalid.Errorf("%.80q is not a link: it must start with https:// or http://, and have at most %d characters", d.URL, maxURLLength)
	case d.Severity != "" && !slices.Contains(Severities, d.Severity):
		return refusal.Invalid.Errorf("the severity must be one of %s, and is %.40q", strings.Join(Severities, ", "), d.Severity)
	}
	return nil
}

// Decide applies a normalized decision that concerns this cluster alone. The event is nil if nothing changed.
// After an error the cluster must not be stored.
func (c *Cluster) Decide(d Decision, by string, now time.Time) (*Event, error) {
	event := &Event{Action: d.Action, By: by, Note: d.Note}
	unseen := c.unseen(d)
	var changed bool
	var err error
	switch d.Action {
	case Note:
		if d.Note == "" {
			err = refusal.Invalid.Errorf("the note is empty")
		}
	case Assign:
		changed = c.Assigned != (len(d.Owners) > 0) || (c.Assigned && !SameOwners(c.Owners, d.Owners))
		if event.Detail = strings.Join(d.Owners, " "); changed {
			c.assign(d.Owners)
		}
	case SetSeverity:
		changed, c.Severity, event.Detail = c.Severity != d.Severity, d.Severity, d.Severity
	case Link, Unlink:
		event.Detail = d.URL
		changed, err = c.link(d.URL, d.Action == Link)
	case Confirm, ProposeFix, MarkFixed, Reopen:
		event.Commit, event.Detail = d.Commit, d.URL
		changed, err = c.move(d.Action, Fix{Commit: d.Commit, URL: d.URL, By: by, At: now})
	default:
		err = refusal.Invalid.Errorf("the action must be confirm, assign, severity, note, link, unlink, propose-fix, fix, reopen, merge, split or undo, and is %.40q", d.Action)
	}
	switch {
	case unseen != "" && (changed || err != nil):
		return nil, refusal.Conflict.Errorf("cluster %s %s, which your page did not show: look at its history, and decide again", c.ID, unseen)
	case err != nil || (!changed && d.Note == ""):
		return nil, err
	case !changed:
		return &Event{Action: Note, By: by, Note: d.Note}, nil
	}
	return event, nil
}

func (c *Cluster) link(address string, wanted bool) (changed bool, err error) {
	switch {
	case address == "":
		return false, refusal.Invalid.Errorf("the link's url is missing")
	case slices.Contains(c.Links, address) == wanted:
		return false, nil
	case !wanted:
		c.Links = slices.DeleteFunc(slices.Clone(c.Links), func(link string) bool { return link == address })
	case len(c.Links) >= maxListed:
		return false, refusal.Invalid.Errorf("a cluster holds at most %d links: remove one first", maxListed)
	default:
		c.Links = append(slices.Clip(c.Links), address)
	}
	return true, nil
}

// move takes the decisions that bear on the state.
func (c *Cluster) move(action Action, fix Fix) (changed bool, err error) {
	workings := &c.Workings
	switch {
	case action == Reopen:
		if !c.Fix.Holds() && c.Proposal == nil {
			return false, nil
		}
		if c.Proposal = nil; c.Fix.Holds() {
			c.Fix = nil
		}
	case action == MarkFixed && fix.Commit == "":
		return false, refusal.Invalid.Errorf("name the commit that fixed it: clean runs alone never do")
	case action == MarkFixed:
		if c.Fix.Holds() && SameCommit(c.Fix.Commit, fix.Commit) {
			if len(c.Fix.Unplaced) == 0 {
				return false, nil
			}
			// To say it again is to say that the reports since came from older commits.
			fix, fix.Older, fix.Unplaced = *c.Fix, c.Fix.Older+len(c.Fix.Unplaced), nil
		}
		c.Fix, c.Proposal = &fix, nil
	case c.Fix.Holds():
		return false, refusal.Invalid.Errorf("cluster %s is fixed: reopen it first", c.ID)
	case action == Confirm:
		if workings.Confirmed && !workings.Regressed {
			return false, nil
		}
	case fix.Commit == "" && fix.URL == "":
		return false, refusal.Invalid.Errorf("name the commit or the pull request's url of the fix")
	case c.Proposal != nil && (fix.Commit == "" || SameCommit(fix.Commit, c.Proposal.Commit)) && (fix.URL == "" || fix.URL == c.Proposal.URL):
		// To say it again must not cost a proposal its proof.
		return false, nil
	default:
		c.Proposal = &fix
	}
	workings.Confirmed, workings.Regressed = true, false
	return true, nil
}

// CanJoin refuses a merge that would close a defect with nobody naming its fix.
func (c Cluster) CanJoin(whole Cluster) error {
	switch {
	case c.ID == whole.ID:
		return refusal.Invalid.Errorf("cluster %s cannot be merged into itself", c.ID)
	case whole.Fix.Holds() && !c.Fix.Holds():
		return refusal.Invalid.Errorf("cluster %s is fixed and cluster %s is not: mark this one fixed, or reopen that one, first", whole.ID, c.ID)
	}
	return nil
}

// Inherit takes over what people decided about another cluster, where nothing is decided about this one.
// A fix is never inherited: it was vouched for one defect.
func (c *Cluster) Inherit(from Cluster) {
	if from.Assigned && !c.Assigned {
		c.assign(from.Owners)
	}
	if c.Severity == "" {
		c.Severity = from.Severity
	}
	for _, link := range from.Links {
		// Past the limit a link is still in the history.
		_, _ = c.link(link, true)
	}
	c.Workings.Confirmed = c.Workings.Confirmed || from.Workings.Confirmed
}
