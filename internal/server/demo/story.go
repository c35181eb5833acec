package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const (
	payments   = "@acme/payments"
	platform   = "@acme/platform"
	storefront = "@acme/storefront"
	warehouse  = "@acme/warehouse"
)

// act is something that a team does, after the day's runs. It names a cluster by the start of its location.
type act func(*shop) error

var story = map[int][]act{
	55: {suppress("metrics/", rule{owner: platform, reason: "A scrape may miss an increment, and nothing acts on the value.", removal: "fix verified", endsIn: 6})},
	53: {suppress("pricing/", rule{owner: payments, reason: "Rates are refreshed once a night, while the shop is drained.", removal: "fix verified", endsIn: -5})},
	51: {suppress("search/", rule{owner: storefront, reason: "A lookup may see the old index for a moment.", removal: "fix verified", endsIn: 60})},
	48: {suppress("gateway/", rule{owner: payments, reason: "The old gateway client goes with the provider's migration.", removalIn: -2, endsIn: 45})},
	44: {suppress("flags/", rule{owner: platform, reason: "A request may see the old flags during a reload.", removal: "Flags are read from the new service", endsIn: 80})},
	40: {fix("inventory/", warehouse, "Label now takes the lock.")},
	35: {closeMeeting("Five rules, each with an owner. No new rule without a removal condition.")},
	33: {fix("coupons/", payments, "Valid now takes the lock.")},
	27: {decide("account.cpp:19", "@acme/ledger", triage.Decision{Action: triage.Confirm, Note: "A statement can show half a refund."})},
	22: {(*shop).proveSessionFix},
	17: {importDraft("race:^example.com/shop/mailer.(*Queue).Shutdown$")},
	14: {closeMeeting("The mailer's rule came from an old file, and still needs an owner.")},
	11: {
		decide("checkout/order.go:15", payments, triage.Decision{Action: triage.Confirm, Note: "A cancel during capture can skip the refund."}),
		decide("checkout/order.go:15", payments, triage.Decision{Action: triage.SetSeverity, Severity: "critical"}),
		suppress("checkout/order.go:32", rule{
			owner: payments, pattern: "race:^example.com/shop/checkout.(*Order).charge$",
			reason: "The audit count is only logged.", removal: "fix verified", endsIn: 50,
		}),
	},
	10: {onCluster("checkout/order.go:15", (*shop).diagnose)},
	7:  {decide("src/", platform, triage.Decision{Action: triage.Assign, Owners: []string{payments}, Note: "Receipts belong to payments."})},
	2: {
		propose("cart/", storefront),
		decide("inventory/", warehouse, triage.Decision{Action: triage.SetSeverity, Severity: "high", Note: "The new stock cache dropped the lock again."}),
	},
}

func (s *shop) project() (triage.Project, error) {
	return store.Read(s.Store, func(tx *store.Tx) (triage.Project, error) { return tx.Project(projectName) })
}

// onCluster makes an act of something that is done to the cluster at a location.
func onCluster(location string, do func(*shop, triage.Project, triage.Cluster) error) act {
	return func(s *shop) error {
		project, err := s.project()
		if err != nil {
			return err
		}
		cluster, err := store.Read(s.Store, func(tx *store.Tx) (triage.Cluster, error) {
			for _, id := range tx.ClusterIDs(project) {
				if cluster, err := tx.Cluster(id); err != nil || strings.HasPrefix(cluster.Location, location) {
					return cluster, err
				}
			}
			return triage.Cluster{}, fmt.Errorf("no cluster is at %s", location)
		})
		if err != nil {
			return err
		}
		return do(s, project, cluster)
	}
}

func decide(location, by string, decision triage.Decision) act {
	return onCluster(location, func(s *shop, project triage.Project, cluster triage.Cluster) error {
		_, err := s.Clusters.Apply(s.ctx, project, cluster.ID, decision, by)
		return err
	})
}

// fix names the day's commit as the fix.
func fix(location, by, note string) act {
	return func(s *shop) error {
		return decide(location, by, triage.Decision{Action: triage.MarkFixed, Commit: s.head, Note: note})(s)
	}
}

// propose names the latest commit of a pull request as the fix.
func propose(location, by string) act {
	return func(s *shop) error {
		return decide(location, by, triage.Decision{Action: triage.ProposeFix, Commit: commitHash(s.commits)})(s)
	}
}

// rule is a suppression whose dates are in days from the present.
type rule struct {
	pattern, owner, reason, removal string
	removalIn, endsIn               int
}

func suppress(location string, r rule) act {
	return onCluster(location, func(s *shop, project triage.Project, cluster triage.Cluster) error {
		date := func(in int) string { return s.end.AddDate(0, 0, in).Format(time.DateOnly) }
		removal := suppressions.ParseCondition(r.removal)
		if r.removalIn != 0 {
			removal = suppressions.Condition{Kind: suppressions.OnDate, Date: date(r.removalIn)}
		}
		_, err := s.Rules.Add(s.ctx, project, api.AddRequest{
			Aim: api.Aim{Pattern: r.pattern}, Cluster: api.ClusterID(cluster.ID.String()), By: r.owner,
			Parts: api.Parts{Owner: r.owner, Reason: r.reason, Removal: removal, ExpiresAt: date(r.endsIn)},
		})
		return err
	})
}

func importDraft(pattern string) act {
	return func(s *shop) error {
		project, err := s.project()
		if err == nil {
			_, err = s.Rules.Import(s.ctx, project, api.ImportRequest{Items: []suppressions.Rule{{Target: suppressions.ByPattern, Pattern: pattern}}, By: platform})
		}
		return err
	}
}

// closeMeeting keeps the first rule on the agenda, and leaves the others for the next meeting.
func closeMeeting(notes string) act {
	return func(s *shop) error {
		project, err := s.project()
		if err != nil {
			return err
		}
		agenda, err := s.Rules.Agenda(project)
		if err != nil {
			return err
		}
		first := agenda.Items[0]
		id, _ := triage.ParseID(first.ID) // The store made it.
		keep := api.ChangeRequest{Action: suppressions.Keep, Revision: first.Revision, Meeting: agenda.Meeting, By: platform}
		if _, err := s.Rules.Change(s.ctx, project, id, keep); err != nil {
			return err
		}
		_, err = s.Rules.CloseMeeting(s.ctx, project, agenda.Meeting, platform, notes)
		return err
	}
}
