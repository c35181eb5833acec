package store

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

var (
	people          = newTable[Person]("people")     // person
	peopleBySubject = newBucket("people-by-subject") // issuer, subject -> person
	peopleByName    = newBucket("people-by-name")    // name -> the person who last signed in with it
)

// Person is an account at a sign-in provider, as the provider last described it.
type Person struct {
	ID triage.ID `json:"id"`
	// Provider is the kind of provider: "github" or "oidc".
	Provider string `json:"provider"`
	// Issuer and Subject identify the account. Everything below them can pass to someone else.
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Login is a GitHub login, as @LOGIN.
	Login string `json:"login,omitempty"`
	// Emails are verified, and the primary one is first.
	Emails []string `json:"emails,omitempty"`
	// Teams are written as in CODEOWNERS, as @ORG/TEAM.
	Teams []string `json:"teams,omitempty"`
}

// Names returns what a role can be granted to, with the one that people know best first.
func (p Person) Names() []string {
	names := slices.Concat([]string{p.Login}, p.Emails, []string{p.Provider + ":" + p.Subject})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Name is how pages and audit trails call the person.
func (p Person) Name() string { return p.Names()[0] }

// nameKey ignores case in logins and emails, as their providers do. A subject is exact.
func nameKey(name string) key {
	if !strings.Contains(name, ":") {
		name = strings.ToLower(name)
	}
	return key(nil).text(name)
}

// Person returns the person with that ID.
func (tx *Tx) Person(id triage.ID) (Person, error) {
	return people.get(tx, idKey(id), "person "+id.String())
}

// SavePerson stores what a provider said at a sign-in, and returns it with the account's ID.
func (tx *Tx) SavePerson(person Person) (_ Person, err error) {
	account := key(nil).text(person.Issuer).text(person.Subject)
	if known := peopleBySubject.in(tx).Get(account); known != nil {
		person.ID = lastID(known)
		err = tx.releaseNames(person.ID)
	} else {
		person.ID, err = people.nextID(tx)
	}
	err = errors.Join(err, people.put(tx, idKey(person.ID), person), peopleBySubject.in(tx).Put(account, idKey(person.ID)))
	for _, name := range person.Names() {
		err = errors.Join(err, peopleByName.in(tx).Put(nameKey(name), idKey(person.ID)))
	}
	return person, err
}

func (tx *Tx) releaseNames(id triage.ID) error {
	before, err := tx.Person(id)
	for _, name := range before.Names() {
		if tx.PersonNamed(name) == id {
			err = errors.Join(err, peopleByName.in(tx).Delete(nameKey(name)))
		}
	}
	return err
}

// PersonNamed returns who last signed in with a name, and 0 if nobody has it.
func (tx *Tx) PersonNamed(name string) triage.ID {
	if id := peopleByName.in(tx).Get(nameKey(name)); id != nil {
		return lastID(id)
	}
	return 0
}
