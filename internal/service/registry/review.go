package registry

import (
	"errors"
	"math"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
)

// Agenda gives the open meeting. Its items name their first few clusters.
func (r *Registry) Agenda() (suppressions.Agenda, error) { return r.agenda(namedInLists) }

func (r *Registry) agenda(named int) (suppressions.Agenda, error) {
	entries, err := r.tx.AllRules(r.project, true)
	last, failure := r.tx.LastMeeting(r.project)
	if err := errors.Join(err, failure); err != nil {
		return suppressions.Agenda{}, err
	}
	items, err := r.assessAll(entries, r.approvals(entries), named)
	return suppressions.NewAgenda(r.project.Name, items, last, r.Terms.Now), err
}

// Review is the open meeting as those in it see it.
type Review struct {
	// Agenda names all the clusters of each rule, for people to choose from.
	Agenda suppressions.Agenda
	Notes  suppressions.Notes
	Terms  suppressions.Terms
}

// Review gives the open meeting with its notes.
func (r *Registry) Review() (Review, error) {
	agenda, err := r.agenda(math.MaxInt)
	notes, failure := r.tx.MeetingNotes(r.project)
	return Review{agenda, notes, r.Terms}, errors.Join(err, failure)
}

// EditNotes merges an edit into the open meeting's notes.
func (r *Registry) EditNotes(meeting int, edit suppressions.NotesEdit) error {
	notes, err := r.tx.MeetingNotes(r.project)
	if err := errors.Join(err, r.checkOpen(meeting)); err != nil {
		return err
	}
	if notes, err = notes.Edit(edit); err != nil {
		return err
	}
	return r.tx.SaveMeetingNotes(r.project, notes)
}

// CloseMeeting closes the open meeting, which must have that number, and stores its minutes. They have
// the notes that were saved, and then moreNotes.
func (r *Registry) CloseMeeting(number int, by, moreNotes string) (suppressions.Meeting, error) {
	if err := r.checkOpen(number); err != nil {
		return suppressions.Meeting{}, err
	}
	review, err := r.Review()
	if err != nil {
		return suppressions.Meeting{}, err
	}
	review.Notes.Text += "\n" + moreNotes
	meeting := review.Agenda.Close(by, review.Notes, r.Terms.Now)
	return meeting, errors.Join(r.tx.SaveMeeting(r.project, meeting), r.tx.DeleteMeetingNotes(r.project))
}

func (r *Registry) checkOpen(meeting int) error {
	last, err := r.tx.LastMeeting(r.project)
	switch {
	case err != nil, meeting == last.Number+1:
		return err
	case meeting == last.Number && meeting > 0:
		return refusal.Conflict.Errorf("%s has closed review %d, so nothing was saved", last.ClosedBy, meeting)
	}
	return refusal.Conflict.Errorf("meeting %d is not the open one, which is %d, so nothing was saved", meeting, last.Number+1)
}
