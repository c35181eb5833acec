package accounts_test

import (
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/accounts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
)

func TestTheLaterOfTwoInvitationsHolds(t *testing.T) {
	person := store.Person{Provider: "github", Issuer: "https://github.com", Subject: "7", Login: "@tester", Emails: []string{"tester@example.com"}}
	for _, names := range [][2]string{{person.Login, person.Emails[0]}, {person.Emails[0], person.Login}} {
		d := servicetest.New(t, ingest.New)
		for i, role := range []string{accounts.Admin, accounts.Viewer} {
			d.Ahead += time.Hour
			_, err := d.Accounts.Grant(d.Project.Name, names[i], role, "admin")
			d.Must(err)
		}
		_, err := d.Accounts.SignIn(person, "")
		d.Must(err)
		members := servicetest.Read(d, func(tx *store.Tx) (store.List[store.Member], error) { return tx.Members(d.Project, store.Page{}) }).Items
		if len(members) != 1 || members[0].Role != accounts.Viewer || members[0].Person == 0 {
			t.Errorf("invited as %s: members = %+v, want one viewer", names, members)
		}
	}
}
