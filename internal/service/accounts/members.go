package accounts

import (
	"cmp"
	"errors"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// The roles that a person can have in a project.
const (
	Viewer  = "viewer"
	Triager = "triager"
	Admin   = "admin"
)

const (
	maxMemberName = 300
	// invitationLifetime is short, because a name that nobody has used here may pass to someone else.
	invitationLifetime = 30 * 24 * time.Hour
)

// accountName matches a GitHub login, or an account by its provider's own ID.
var accountName = lazyregexp.New(`^(@[\w-]+|github:\d+|oidc:[ -~]+)$`)

func checkRole(name string) error {
	if name != Viewer && name != Triager && name != Admin {
		return refusal.Invalid.Errorf("the role must be viewer, triager or admin, and is %q", name)
	}
	return nil
}

func checkMemberName(name string) error {
	switch {
	case len(name) <= maxMemberName && (accountName.MatchString(name) || IsEmail(name)):
		return nil
	case strings.HasPrefix(name, "@") && strings.Contains(name, "/"):
		return refusal.Invalid.Errorf("a role goes to a person, and not to a team: name each member")
	}
	return refusal.Invalid.Errorf("a member is named by a GitHub login as @LOGIN, by an email address, or as github:ID or oidc:SUBJECT, and %.100q is none of them", name)
}

// IsEmail reports whether text is a bare address. It must be ASCII, because other letters can
// fold into those of someone else's, and it must not look like another kind of name.
func IsEmail(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text &&
		!strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r == ':' })
}

// Grant gives a role to whoever last signed in with the name, or else invites the name.
// It replaces the role that they had in the project, which is made if it is new.
func (s Service) Grant(projectName, name, role, by string) (store.Member, error) {
	return s.grant(projectName, name, role, by, func(store.Member) error { return nil })
}

// AddMember is Grant for someone who has no role yet. An invitation that has lapsed is none.
func (s Service) AddMember(projectName, name, role, by string) (store.Member, error) {
	return s.grant(projectName, name, role, by, func(held store.Member) error {
		if held.Person == 0 && !s.Now().Before(held.InvitedUntil) {
			return nil
		}
		return refusal.Conflict.Errorf("%s has the role %s already: to change it, use Set role in their row", held.Name, held.Role)
	})
}

// grant asks mayReplace about a role that is held already.
func (s Service) grant(projectName, name, role, by string, mayReplace func(store.Member) error) (store.Member, error) {
	name = strings.TrimSpace(name)
	if err := cmp.Or(checkMemberName(name), checkRole(role)); err != nil {
		return store.Member{}, err
	}
	return s.changeMember("role granted", by, func(tx *store.Tx) (store.Member, error) {
		project, err := tx.EnsureProject(projectName, s.Now())
		if err != nil {
			return store.Member{}, err
		}
		member := store.Member{Name: name, Person: tx.PersonNamed(name), Role: role, GrantedBy: by, GrantedAt: s.Now()}
		if member.Person == 0 {
			member.InvitedUntil = s.Now().Add(invitationLifetime)
		}
		held, err := tx.SameMember(project, member)
		if err == nil {
			err = mayReplace(held)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return member, err
		}
		// Whoever first signed in too late has left their invitation behind.
		if lapsed, err := tx.SameMember(project, store.Member{Name: name}); err == nil && member.Person != 0 {
			if err := tx.RemoveMember(project, lapsed.ID); err != nil {
				return member, err
			}
		}
		return tx.SaveMember(project, member)
	})
}

// acceptInvitations binds the invitations that wait for one of the person's names to the account.
func (s Service) acceptInvitations(tx *store.Tx, person store.Person) (err error) {
	for _, name := range person.Names() {
		invitations, failure := tx.Invitations(name)
		err = errors.Join(err, failure)
		for _, invitation := range invitations {
			if s.Now().Before(invitation.InvitedUntil) {
				err = errors.Join(err, accept(tx, invitation, person))
			}
		}
	}
	return err
}

func accept(tx *store.Tx, invitation store.Member, person store.Person) error {
	project, err := tx.Project(invitation.Project)
	if err != nil {
		return err
	}
	roles, err := tx.Memberships(person.ID)
	// Of two grants to one person under different names, the later holds.
	superseded := slices.ContainsFunc(roles, func(held store.Member) bool {
		return held.Project == invitation.Project && held.GrantedAt.After(invitation.GrantedAt)
	})
	if err := errors.Join(err, tx.RemoveMember(project, invitation.ID)); err != nil || superseded {
		return err
	}
	invitation.Person, invitation.InvitedUntil = person.ID, time.Time{}
	_, err = tx.SaveMember(project, invitation)
	return err
}

// ChangeRole gives a member another role.
func (s Service) ChangeRole(project triage.Project, id triage.ID, role, by string) (store.Member, error) {
	return s.changeMember("role changed", by, func(tx *store.Tx) (store.Member, error) {
		member, err := tx.Member(project, id)
		if err = cmp.Or(err, checkRole(role)); err != nil {
			return member, err
		}
		member.Role, member.GrantedBy, member.GrantedAt = role, by, s.Now()
		return tx.SaveMember(project, member)
	})
}

// RemoveMember takes a member's role away.
func (s Service) RemoveMember(project triage.Project, id triage.ID, by string) error {
	_, err := s.changeMember("role revoked", by, func(tx *store.Tx) (store.Member, error) {
		member, err := tx.Member(project, id)
		if err != nil {
			return member, err
		}
		return member, tx.RemoveMember(project, id)
	})
	return err
}

// changeMember logs a change that went through, since the list shows only today's roles.
func (s Service) changeMember(what, by string, change func(*store.Tx) (store.Member, error)) (store.Member, error) {
	member, err := store.Write(s.Store, change)
	if err == nil {
		s.Log.Info(what, "project", member.Project, "member", member.Name, "role", member.Role, "by", by)
	}
	return member, err
}
