// Package suppressions holds the rules that excuse a known race: matching, removal conditions,
// the files they travel in, and their review. It does no I/O, and the clock is passed in.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package suppressions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
)

const (
	day = 24 * time.Hour
	// defaultMaxDays is the longest term of a rule, unless the project sets another.
	defaultMaxDays = 180
	// usualDays is the term that racedesk suggests.
	usualDays = 90
	// clockSkew lets a client whose clock runs ahead ask for the full term.
	clockSkew = 5 * time.Minute
)

// Target says how a rule picks its conflicts.
type Target string

// The targets of a rule.
const (
	// ByPattern rules match as the detector's runtime does.
	ByPattern Target = "pattern"
	// ByCluster rules match their fingerprints. Their pattern, if any, is only for the detector.
	ByCluster Target = "cluster"
)

// Rule is one suppression.
type Rule struct {
	// ID is given by the registry, and empty for a rule from a native file.
	ID     string `json:"id,omitempty"`
	Target Target `json:"target"`
	// Pattern is TYPE:PATTERN in ThreadSanitizer's syntax.
	Pattern string `json:"pattern,omitempty"`
	// Fingerprints are the clusters that the rule was approved for. A pattern rule that has none
	// yet excuses all that it matches.
	Fingerprints []string `json:"fingerprints,omitempty"`
	// Variables are what raced when it was approved. NAME@FINGERPRINT is for that cluster alone, and a plain name for
	// each cluster that has none of its own. A cluster with none is excused whatever races in it.
	Variables []string `json:"variables,omitempty"`
	Detector  string   `json:"detector,omitempty"`
	Job       string   `json:"job,omitempty"`

	Owner     string    `json:"owner"`
	Reason    string    `json:"reason"`
	Removal   Condition `json:"removal_condition,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	// SuggestedOwner is a guess for a rule that has no owner. It does not count as one.
	SuggestedOwner string    `json:"suggested_owner,omitempty"`
	Links          []string  `json:"links,omitempty"`
	CreatedAt      time.Time `json:"created_at,omitzero"`
	// Line is where the rule stands in the file that it was read from.
	Line int `json:"-"`
}

// Name is how a rule is shown: its pattern, or else its clusters.
func (r Rule) Name() string {
	if r.Pattern != "" {
		return r.Pattern
	}
	return "cluster " + strings.Join(r.Fingerprints, ", ")
}

// IsForCertainRaces reports whether the rule excuses less than its pattern matches, which no detector can check.
func (r Rule) IsForCertainRaces() bool { return len(r.Fingerprints)+len(r.Variables) > 0 }

// Key is the same for two rules that aim at the same conflicts, whatever their owners and terms.
func (r Rule) Key() string {
	aim := r.Pattern
	if r.Target == ByCluster {
		aim = "cluster " + strings.Join(slices.Sorted(slices.Values(r.Fingerprints)), ",")
		if len(r.Variables) > 0 {
			aim += " " + strings.Join(slices.Sorted(slices.Values(r.Variables)), ",")
		}
	}
	return aim + "\n" + r.Detector + "\n" + r.Job
}

// Missing names, as the JSON fields, those of the four parts that the rule lacks.
func (r Rule) Missing() []string {
	var missing []string
	if strings.TrimSpace(r.Owner) == "" {
		missing = append(missing, "owner")
	}
	if strings.TrimSpace(r.Reason) == "" {
		missing = append(missing, "reason")
	}
	if r.Removal.Kind == "" {
		missing = append(missing, "removal_condition")
	}
	if r.ExpiresAt.IsZero() {
		missing = append(missing, "expires_at")
	}
	return missing
}

// Terms are what a rule is held to.
type Terms struct {
	Now time.Time
	// MaxDays is how far ahead an expiry may lie. 0 stands for 180.
	MaxDays int
	// Roots are the names of the whole project: its repository's name, its checkout folder and
	// its Go modules. A pattern that matches one of them is too broad.
	Roots []string
	// shared counts the known clusters that have each function in their stacks.
	shared map[string]int
}

func (t Terms) maxDays() int { return cmp.Or(t.MaxDays, defaultMaxDays) }

// LatestExpiry is the last moment at which a rule may expire.
func (t Terms) LatestExpiry() time.Time { return t.Now.Add(time.Duration(t.maxDays()) * day) }

// DefaultExpiry is the day that racedesk suggests for a new or renewed rule.
func (t Terms) DefaultExpiry() time.Time {
	return t.Now.UTC().Truncate(day).AddDate(0, 0, min(usualDays, t.maxDays()))
}

// State says whether a rule is in force.
type State string

// The states of a rule. Only an Active one excuses anything.
const (
	Active State = "active"
	// Draft rules lack one of the four parts, are too broad, or expire too far ahead.
	Draft   State = "draft"
	Expired State = "expired"
	Removed State = "removed"
)

// Standing gives the rule's state and, unless it is Active, the cause as a clause: "it has no owner".
func (r Rule) Standing(terms Terms) (State, string) {
	if flaw := r.flaw(terms); flaw != "" {
		if r.ID == "" {
			flaw = InNativeKeys(flaw)
		}
		return Draft, flaw
	}
	if !terms.Now.Before(r.ExpiresAt) {
		return Expired, "it expired on " + FormatTime(r.ExpiresAt)
	}
	return Active, ""
}

// ProblemIn says, as a clause, why the rule is not in force in a job, or gives "" if it is.
func (r Rule) ProblemIn(job string, terms Terms) string {
	_, problem := r.Standing(terms)
	if problem == "" && r.Job != "" && r.Job != job {
		return "it is limited to the job " + r.Job
	}
	return problem
}

var nativeKeys = strings.NewReplacer("no removal_condition", "no remove-when", "no expires_at", "no expires", "expires_at is", "expires is",
	"expires_at (", "expires (", "expires_at: ", "expires: ")

// InNativeKeys spells the problem of a registry's rule, which names the API's fields, as a file and the flags do.
func InNativeKeys(problem string) string { return nativeKeys.Replace(problem) }

func (r Rule) flaw(terms Terms) string {
	var flaws []string
	if missing := r.Missing(); len(missing) > 0 {
		flaws = append(flaws, "it has no "+strings.Join(missing, ", no "))
	}
	if err := r.Validate(); err != nil {
		flaws = append(flaws, err.Error())
	} else if why := r.breadth(terms.Roots); why != "" {
		flaws = append(flaws, "it is too broad: "+why)
	}
	if r.ExpiresAt.After(terms.LatestExpiry().Add(clockSkew)) {
		flaws = append(flaws, fmt.Sprintf("expires_at is more than %d days ahead (the latest allowed is %s)",
			terms.maxDays(), terms.LatestExpiry().UTC().Format(time.DateOnly)))
	}
	return strings.Join(flaws, "; ")
}

// validateForm finds what no native file could hold.
func (r Rule) validateForm() error {
	switch {
	case r.Target != ByPattern && r.Target != ByCluster:
		return fmt.Errorf("target %q is neither pattern nor cluster", r.Target)
	case strings.ContainsAny(r.Owner+r.Job+strings.Join(r.Links, "")+strings.Join(r.Fingerprints, ""), "\r\n"):
		return errors.New("owner, job, links and fingerprints must each fit on one line")
	case slices.ContainsFunc(r.Variables, func(name string) bool { return name == "" || strings.ContainsFunc(name, partsList) }):
		return errors.New("each of its variables must be one name, with no blank or comma")
	case r.Target == ByPattern || r.Pattern != "":
		_, err := splitPattern(r.Pattern)
		return err
	}
	return nil
}

// printableAim reports whether an export can hold what the rule aims at just as it is.
func (r Rule) printableAim() bool {
	changes := func(text string) bool { return printable.Line(text) != text }
	return !changes(r.Pattern) && !changes(r.Job) && !slices.ContainsFunc(r.Fingerprints, changes) && !slices.ContainsFunc(r.Variables, changes)
}

// Validate finds what is malformed, as against merely missing.
func (r Rule) Validate() error {
	if err := r.validateForm(); err != nil {
		return err
	}
	if err := checkSize(r.Pattern); err != nil {
		return err
	}
	if !r.printableAim() {
		return errors.New("its pattern, job, variables or fingerprints hold a control character or a command for a CI runner")
	}
	if r.Target == ByCluster && len(r.Fingerprints) == 0 {
		return errors.New("it names no cluster")
	}
	for _, variable := range r.Variables {
		if _, fingerprint := CutVariable(variable); fingerprint != "" && !slices.Contains(r.Fingerprints, fingerprint) {
			return fmt.Errorf("its variable %s is for a cluster that it does not name", variable)
		}
	}
	if names := detectorNames(); r.Detector != "" && !slices.Contains(names, r.Detector) {
		last := len(names) - 1
		return fmt.Errorf("detector %q is none of %s and %s", r.Detector, strings.Join(names[:last], ", "), names[last])
	}
	if r.Removal.Kind == "" {
		return nil
	}
	return r.Removal.validate()
}

func detectorNames() (names []string) {
	for _, detector := range parsers.Detectors() {
		names = append(names, string(detector))
	}
	return names
}
