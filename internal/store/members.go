package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var (
	members         = newTable[Member]("members")    // project, member
	membersByHolder = newBucket("members-by-holder") // person or invited name, project -> key in members
)

// Member is one person's role in one project, or an invitation to it.
type Member struct {
	ID      triage.ID `json:"id"`
	Project string    `json:"project"`
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	// Person is 0 until someone signs in with the name. From then on the role follows that account.
	Person triage.ID `json:"person,omitempty"`
	// InvitedUntil is when an invitation lapses, and zero once it is taken up.
	InvitedUntil time.Time `json:"invited_until,omitzero"`
	GrantedBy    string    `json:"granted_by"`
	GrantedAt    time.Time `json:"granted_at"`
}

func personHolder(id triage.ID) key { return key("p").id(id) }

func (m Member) holder() key {
	if m.Person != 0 {
		return personHolder(m.Person)
	}
	return append(key("n"), nameKey(m.Name)...)
}

func memberCounter(project triage.Project) key { return idKey(project.ID).text("members") }

// SaveMember stores a member, in the place of the one with the same person or invited name.
func (tx *Tx) SaveMember(project triage.Project, member Member) (_ Member, err error) {
	held := member.holder().id(project.ID)
	if existing := membersByHolder.in(tx).Get(held); existing != nil {
		member.ID = lastID(existing)
	} else {
		member.ID, err = members.nextID(tx)
		err = errors.Join(err, tx.addCount(memberCounter(project), 1))
	}
	member.Project = project.Name
	k := idKey(project.ID).id(member.ID)
	if err := errors.Join(err, members.put(tx, k, member), membersByHolder.in(tx).Put(held, k)); err != nil {
		return member, err
	}
	return tx.Member(project, member.ID)
}

// SameMember returns the member that SaveMember would replace.
func (tx *Tx) SameMember(project triage.Project, member Member) (Member, error) {
	existing := membersByHolder.in(tx).Get(member.holder().id(project.ID))
	if existing == nil {
		return Member{}, ErrNotFound
	}
	return tx.Member(project, lastID(existing))
}

// Member returns a member of the project, under the name of their last sign-in.
func (tx *Tx) Member(project triage.Project, id triage.ID) (Member, error) {
	member, err := members.get(tx, idKey(project.ID).id(id), "member "+id.String()+" of "+project.Name)
	if err != nil || member.Person == 0 {
		return member, err
	}
	person, err := tx.Person(member.Person)
	member.Name = person.Name()
	return member, err
}

// Members lists a project's members and invitations, newest first.
func (tx *Tx) Members(project triage.Project, page Page) (List[Member], error) {
	return listing[Member]{
		index: members.bucket, prefix: idKey(project.ID), total: tx.count(memberCounter(project)),
		load: func(k, _ []byte) (Member, error) { return tx.Member(project, lastID(k)) },
	}.page(tx, page)
}

// RemoveMember takes a role or an invitation away.
func (tx *Tx) RemoveMember(project triage.Project, id triage.ID) error {
	member, err := tx.Member(project, id)
	if err != nil {
		return err
	}
	return errors.Join(
		members.in(tx).Delete(idKey(project.ID).id(id)),
		membersByHolder.in(tx).Delete(member.holder().id(project.ID)),
		tx.addCount(memberCounter(project), -1))
}

// Memberships returns a person's roles, one for each project.
func (tx *Tx) Memberships(person triage.ID) ([]Member, error) { return tx.heldBy(personHolder(person)) }

func (tx *Tx) heldBy(holder key) ([]Member, error) {
	var held []Member
	for _, k := range membersByHolder.backwards(tx, holder, nil) {
		member, err := members.get(tx, bytes.Clone(k), "a member")
		if err != nil {
			return nil, err
		}
		held = append(held, member)
	}
	return held, nil
}

// Invitations returns those that wait for a name, lapsed or not.
func (tx *Tx) Invitations(name string) ([]Member, error) {
	return tx.heldBy(Member{Name: name}.holder())
}
