package suppressions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// Change is one action on a rule.
type Change struct {
	// Event says who does what and why. Apply adds when, and the detail.
	Event
	// Revision is the one that the author saw.
	Revision int
	// To holds the new values that the action takes: Complete takes the four parts, Renew the expiry
	// and perhaps a removal condition, Reassign the owner, Widen the fingerprints and variables to add, and Move the job, or
	// none for every job. Narrow takes a pattern or the fingerprints to keep, a detector, a job or an earlier expiry.
	To Rule
}

// Apply gives the entry after a change. matched gives the fingerprints of the known clusters that a rule matches.
func (e Entry) Apply(change Change, terms Terms, matched func(Rule) []string) (Entry, error) {
	if err := e.admits(change); err != nil {
		return e, err
	}
	key, event := e.Key(), change.Event
	event.At = terms.Now
	var err error
	switch change.Action {
	case Keep:
	case Remove:
		e.RemovedAt = terms.Now
	case Complete:
		event.Detail, err = e.complete(change.To, terms)
	case Renew:
		event.Detail, err = e.renew(change.To, terms)
	case Reassign:
		event.Detail, err = e.reassign(change.To.Owner)
	case Narrow:
		event.Detail, err = e.narrow(change.To, terms, matched)
	case Widen:
		event.Detail, err = e.widen(change.To, matched)
	case Move:
		event.Detail, err = e.move(change.To.Job)
	default:
		err = refusal.Invalid.Errorf("action %q is none of complete, renew, reassign, narrow, widen, move, keep and remove", change.Action)
	}
	if err != nil {
		return e, err
	}
	if key != e.Key() {
		e.FormerKeys = append(slices.Clip(e.FormerKeys), key)
	}
	e.Record(event)
	return e, nil
}

func (e Entry) admits(change Change) error {
	var missing []string
	if change.Revision == 0 {
		missing = append(missing, "revision")
	}
	if strings.TrimSpace(change.Why) == "" && change.Action != Keep {
		missing = append(missing, "why")
	}
	last := e.History[len(e.History)-1]
	switch {
	case change.Revision != 0 && change.Revision != e.Revision:
		return refusal.Conflict.Errorf("someone else changed this first (%s, by %s), so nothing was saved: look at revision %d and decide again",
			last.Summary(), last.By, e.Revision)
	case !e.RemovedAt.IsZero():
		return refusal.Invalid.Errorf("the rule was removed: add a new one")
	case missing != nil:
		return &refusal.Error{Message: "the change does not give its " + strings.Join(missing, " or its "), Missing: missing}
	}
	return nil
}

func (e *Entry) complete(to Rule, terms Terms) (string, error) {
	if state, _ := e.Standing(terms); state != Draft {
		return "", refusal.Invalid.Errorf("the rule is not a draft: renew or reassign it")
	}
	e.Owner, e.Reason, e.SuggestedOwner = cmp.Or(to.Owner, e.Owner), cmp.Or(to.Reason, e.Reason), ""
	e.Removal, e.ExpiresAt = cmp.Or(to.Removal, e.Removal), cmp.Or(to.ExpiresAt, e.ExpiresAt)
	return fmt.Sprintf("for %s until %s", e.Owner, e.ExpiresAt.UTC().Format(time.DateOnly)), e.Check(terms)
}

func (e *Entry) renew(to Rule, terms Terms) (string, error) {
	expiry := cmp.Or(to.ExpiresAt, e.RenewedExpiry(terms))
	// A draft may expire too far ahead, which only an earlier date mends.
	if state, _ := e.Standing(terms); state == Active && expiry.Before(e.ExpiresAt) && expiry.After(terms.Now) {
		return "", refusal.Invalid.Errorf("the rule runs until %s already, so %s is no renewal: give a later date, or narrow the rule to end it sooner",
			FormatTime(e.ExpiresAt), FormatTime(expiry))
	}
	e.ExpiresAt = expiry
	detail := "until " + e.ExpiresAt.UTC().Format(time.DateOnly)
	if to.Removal.Kind != "" && to.Removal != e.Removal {
		e.Removal = to.Removal
		detail += ", to be removed when: " + e.Removal.String()
	}
	return detail, e.Check(terms)
}

// RenewedExpiry is the expiry that racedesk suggests for a renewal, which never shortens a rule in force.
func (r Rule) RenewedExpiry(terms Terms) time.Time {
	if state, _ := r.Standing(terms); state != Active || r.ExpiresAt.Before(terms.DefaultExpiry()) {
		return terms.DefaultExpiry()
	}
	return slices.MaxFunc([]time.Time{r.ExpiresAt, terms.LatestExpiry().UTC().Truncate(day)}, time.Time.Compare)
}

func (e *Entry) move(job string) (string, error) {
	name := func(job string) string {
		if job == "" {
			return "every job"
		}
		return "the job " + job
	}
	if job == e.Job {
		return "", refusal.Invalid.Errorf("the rule is for %s already", name(job))
	}
	detail := "from " + name(e.Job) + " to " + name(job)
	e.Job = job
	return detail, e.validateAsRefusal()
}

func (e *Entry) reassign(owner string) (string, error) {
	switch {
	case owner == "":
		return "", &refusal.Error{Message: "the change does not name the new owner", Missing: []string{"owner"}}
	case strings.EqualFold(owner, e.Owner):
		return "", refusal.Invalid.Errorf("%s owns the rule already", e.Owner)
	}
	detail := fmt.Sprintf("from %s to %s", cmp.Or(e.Owner, "nobody"), owner)
	e.Owner, e.SuggestedOwner = owner, ""
	return detail, e.validateAsRefusal()
}

func (r Rule) validateAsRefusal() error {
	if err := r.Validate(); err != nil {
		return refusal.Invalid.Errorf("%v", err)
	}
	return nil
}

func (e *Entry) narrow(to Rule, terms Terms, matched func(Rule) []string) (string, error) {
	old := e.Rule
	if err := e.narrowAim(to, terms, matched); err != nil {
		return "", err
	}
	var details []string
	if e.Key() != old.Key() {
		details = append(details, fmt.Sprintf("from %s to %s", old.aim(), e.aim()))
	}
	if !to.ExpiresAt.IsZero() && !to.ExpiresAt.Equal(old.ExpiresAt) {
		if !to.ExpiresAt.Before(old.ExpiresAt) || !to.ExpiresAt.After(terms.Now) {
			return "", refusal.Invalid.Errorf("to end the rule sooner, give a date in the future that is before its expiry")
		}
		e.ExpiresAt, details = to.ExpiresAt, append(details, "to end on "+dayOf(to.ExpiresAt))
	}
	if details == nil {
		return "", refusal.Invalid.Errorf("that changes nothing: give a narrower pattern, the clusters to keep, a detector, a job or an earlier expiry")
	}
	return strings.Join(details, ", and "), nil
}

func (e *Entry) narrowAim(to Rule, terms Terms, matched func(Rule) []string) error {
	old := e.Rule
	if to.Pattern != "" {
		e.Target, e.Pattern = ByPattern, to.Pattern
	}
	if len(to.Fingerprints) > 0 {
		e.Rule = e.WithFingerprints(to.Fingerprints, nil)
		e.Target = ByCluster
	}
	e.Detector, e.Job = cmp.Or(old.Detector, to.Detector), cmp.Or(old.Job, to.Job)
	if err := e.validateAsRefusal(); err != nil {
		return err
	}
	if why := e.breadth(terms.Roots); why != "" {
		return &refusal.Error{Message: "the pattern " + e.Pattern + " is too broad: " + why, TooBroad: true}
	}
	if e.Key() == old.Key() {
		return nil
	}
	before, after := matched(old), matched(e.Rule)
	if e.Target == ByCluster && len(old.Fingerprints) > 0 {
		before, after = old.Fingerprints, e.Fingerprints
	}
	if more := without(after, slices.Concat(before, old.Fingerprints)); len(more) > 0 {
		return refusal.Invalid.Errorf("that is not narrower: it takes in %s that the rule did not hide", plural.Count(len(more), "cluster"))
	}
	// With no fingerprints left, the rule would excuse whatever it matches next.
	if e.Target == ByPattern && len(old.Fingerprints) > 0 && e.Pattern != old.Pattern {
		if e.Rule = e.WithFingerprints(without(old.Fingerprints, without(old.Fingerprints, after)), nil); len(e.Fingerprints) == 0 {
			return refusal.Invalid.Errorf("the pattern %s matches none of the clusters that the rule hides: remove the rule instead", e.Pattern)
		}
	}
	return nil
}

// aim says what a rule targets, with its limits.
func (r Rule) aim() string {
	aim := r.Pattern
	if r.Target == ByCluster {
		aim = plural.Count(len(r.Fingerprints), "cluster")
	}
	if limits := r.Limits(); limits != "" {
		aim += " (" + limits + ")"
	}
	return aim
}

// Limits says to which detector and job the rule is limited, if any.
func (r Rule) Limits() string {
	var limits []string
	if r.Detector != "" {
		limits = append(limits, "detector "+r.Detector)
	}
	if r.Job != "" {
		limits = append(limits, "job "+r.Job)
	}
	return strings.Join(limits, ", ")
}

func (e *Entry) widen(to Rule, matched func(Rule) []string) (string, error) {
	added := without(to.Fingerprints, e.Fingerprints)
	raced := RacedIn(e.Variables, e.Fingerprints)
	var variables []string
	for _, fingerprint := range to.Fingerprints {
		names := e.Lacks(VariablesIn(to.Variables, fingerprint), fingerprint)
		if len(e.Fingerprints) == 0 {
			// Until now it was for its variables wherever its pattern matched.
			raced[fingerprint], names = e.Variables, VariablesIn(to.Variables, fingerprint)
		}
		raced[fingerprint], variables = slices.Concat(raced[fingerprint], names), append(variables, names...)
	}
	if len(added)+len(variables) == 0 {
		return "", &refusal.Error{Message: "the change names no cluster that the rule lacks", Missing: []string{"clusters"}}
	}
	if e.Target == ByPattern && len(without(added, matched(e.Rule))) > 0 {
		return "", refusal.Invalid.Errorf("the pattern %s does not match that cluster: give the cluster a rule of its own", e.Pattern)
	}
	e.Fingerprints, e.Variables = slices.Concat(e.Fingerprints, added), raced.Variables()
	return "to " + strings.Join(slices.Concat(added, slices.Compact(slices.Sorted(slices.Values(variables)))), ", "), e.validateAsRefusal()
}

func without(all, unwanted []string) []string {
	drop := make(map[string]bool, len(unwanted))
	for _, text := range unwanted {
		drop[text] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(text string) bool { return drop[text] })
}

// Replaces reports whether the rule, while in force, hides all that other would.
func (r Rule) Replaces(other Rule) bool {
	return r.Key() == other.Key() || (r.Job == "" || r.Job == other.Job) &&
		len(other.Fingerprints) > 0 && len(without(other.Fingerprints, r.Fingerprints)) == 0 &&
		!slices.ContainsFunc(other.Fingerprints, func(fingerprint string) bool { return !r.coversVariables(other, fingerprint) })
}
