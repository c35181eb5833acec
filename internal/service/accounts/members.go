package accounts

import (
	"cmp"
	"net/mail"
	"regexp"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// The roles that a person can have in a project.
const (
	Viewer  = "viewer"
	Triager = "triager"
	Admin   = "admin"
)

const maxMemberName = 300

// accountName matches a GitHub login, or an account by its provider's own ID.
var accountName = regexp.MustCompile(`^(@[\w-]+|github:\d+|oidc:[ -~]+)$`)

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

// Grant gives a person a role in a project, which is made if it is new.
func (s Service) Grant(projectName, name, role, by string) (store.Member, error) {
	name = strings.TrimSpace(name)
	if err := cmp.Or(checkMemberName(name), checkRole(role)); err != nil {
		return store.Member{}, err
	}
	return s.changeMember("role granted", by, func(tx *store.Tx) (store.Member, error) {
		project, err := tx.EnsureProject(projectName, s.Now())
		if err != nil {
			return store.Member{}, err
		}
		return tx.Grant(project, name, role, by, s.Now())
	})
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
