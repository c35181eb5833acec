package server

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// runsOnClusterPage keeps the list of runs from being most of the page.
const runsOnClusterPage = 10

// clusterSections holds the sections that other features add to a cluster's page, below its report.
// Each gives nil when it has nothing to show. No transaction is open.
var clusterSections = []func(s *Server, c echo.Context, about subject) (templ.Component, error){
	(*Server).introductionSection, (*Server).issueSection, (*Server).diagnosisSection, (*Server).clusterProofs,
}

func (s *Server) showCluster(c echo.Context, about subject) error {
	if whole := about.cluster.MergedInto; whole != 0 {
		// Not permanent, since a merge can be undone.
		return c.Redirect(http.StatusFound, triage.Cluster{ID: whole}.Path())
	}
	var detail views.ClusterDetail
	err := s.store.View(func(tx *store.Tx) (err error) {
		reader := clusterReader{c: c, tx: tx, tracker: s.tracker(tx, about), project: about.project, ClusterDetail: &detail}
		if detail.Cluster, err = reader.tracker.Cluster(about.cluster.ID); err != nil {
			return err
		}
		for _, read := range []func() error{reader.report, reader.plan, reader.kin, reader.history, reader.runs} {
			if err := read(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	about.cluster = detail.Cluster
	if detail.Rules, err = s.services.Rules.Covering(about.project, about.cluster.ID); err != nil {
		return err
	}
	for _, section := range clusterSections {
		component, err := section(s, c, about)
		if err != nil {
			return err
		}
		if component != nil {
			detail.Sections = append(detail.Sections, component)
		}
	}
	return renderPage(c, http.StatusOK, views.ClusterPage(s.viewPage(c, about), detail))
}

// clusterReader fills in the parts of a cluster's page.
type clusterReader struct {
	*views.ClusterDetail
	c       echo.Context
	tx      *store.Tx
	tracker *clusters.Tracker
	project triage.Project
}

func (r clusterReader) report() (err error) {
	r.Rate = r.tracker.Rate(r.Cluster)
	if r.Variants, err = r.tracker.Variants(r.Cluster); err != nil {
		return err
	}
	wanted := r.c.QueryParam("variant")
	if at := slices.IndexFunc(r.Variants, func(v triage.Variant) bool { return v.ID.String() == wanted }); at >= 0 {
		r.Sample, err = r.tx.VariantSample(r.project, r.Variants[at].ID)
	} else if wanted != "" {
		err = refusal.NotFound.Errorf("cluster %s has no variant %.20q: it may have been split off", r.Cluster.ID, wanted)
	} else {
		r.Sample, err = r.tx.Sample(r.Cluster)
	}
	return err
}

func (r clusterReader) plan() (err error) {
	if r.Plan, err = r.tracker.Plan(r.Variants); r.Plan == nil || r.Plan.Run == 0 {
		return err
	}
	if r.PlanRecord, err = r.tx.Record(r.Plan.Run); errors.Is(err, store.ErrNotFound) {
		// Retention has removed the run.
		return nil
	}
	return err
}

func (r clusterReader) kin() (err error) {
	load := func(id triage.ID) triage.Cluster {
		cluster, failure := r.tx.Cluster(id)
		err = errors.Join(err, failure)
		return cluster
	}
	if r.Cluster.Follows != 0 {
		r.Leader = new(load(r.Cluster.Follows))
	}
	for _, id := range r.Cluster.Merged {
		r.Merged = append(r.Merged, load(id))
	}
	followers, followersErr := r.tracker.Followers(r.Cluster)
	related, relatedErr := r.tracker.Related(r.Cluster)
	r.Followers, r.Related = followers, related
	return errors.Join(err, followersErr, relatedErr)
}

func (r clusterReader) history() error {
	cursor := r.c.QueryParam("history")
	events, err := r.tracker.History(r.Cluster, store.Page{Cursor: cursor})
	if r.History = events.Items; cursor != "" {
		r.HistoryPaging.FirstURL = r.Cluster.Path() + "#history"
	}
	if events.Next != "" {
		r.HistoryPaging.NextURL = r.Cluster.Path() + "?history=" + events.Next + "#history"
	}
	return err
}

func (r clusterReader) runs() error {
	page, err := pageOf(r.c)
	if err != nil {
		return err
	}
	if page.Limit == 0 && page.Cursor == "" {
		page.Limit = runsOnClusterPage
	}
	occurrences, err := r.tx.ClusterOccurrences(r.Cluster, page)
	if r.Paging = pagingOf(r.c, occurrences); r.Paging.NextURL != "" {
		r.Paging.NextURL += "#occurrences"
	}
	for _, occurrence := range occurrences.Items {
		run, failure := r.tx.Run(occurrence.Run)
		// People paste the rerun command into a shell, so it is never an outsider's.
		if r.Record == nil && failure == nil && !run.Trust.Untrusted() {
			r.Record, failure = r.tx.Record(run.ID)
		}
		r.Occurrences, err = append(r.Occurrences, views.RunOccurrence{Occurrence: occurrence, In: run}), errors.Join(err, failure)
	}
	return err
}

// stampsIn reads how a form's page showed the clusters.
func stampsIn(form url.Values, clusters ...triage.ID) map[triage.ID]triage.Stamp {
	stamps := map[triage.ID]triage.Stamp{}
	for _, id := range clusters {
		stamps[id] = triage.Stamp(form.Get("shown-" + id.String()))
	}
	return stamps
}

func (s *Server) submitDecision(c echo.Context, about subject, form url.Values) error {
	decision := triage.Decision{
		Action: triage.Action(form.Get("action")), Note: form.Get("note"), Owners: form["owners"], Severity: form.Get("severity"),
		URL: form.Get("url"), Commit: form.Get("commit"), SplitBy: triage.SplitBy(form.Get("split_by")), Keys: form["keys"],
		AsSeen: true, Shown: stampsIn(form, about.cluster.ID),
	}
	var cluster triage.Cluster
	var err error
	if decision.Into, err = typedCluster(form.Get("into")); err == nil {
		cluster, err = s.applyDecision(c.Request().Context(), about, decision, "")
	}
	switch {
	case err != nil:
		return err
	case decision.Action == triage.Note:
		return c.Redirect(http.StatusSeeOther, cluster.Path()+"#history")
	case decision.Action == triage.Split && (cluster.ID == about.cluster.ID || slices.Contains(about.cluster.Merged, cluster.ID)):
		return done(c, cluster.Path(), "That parted what a merge had joined, so the merge was undone. Each race has its own owners and notes again.")
	}
	return c.Redirect(http.StatusSeeOther, cluster.Path())
}

// typedCluster reads "12", "#12" or the address of a cluster's page, and gives 0 for nothing.
func typedCluster(text string) (triage.ID, error) {
	if text = strings.TrimPrefix(strings.TrimSpace(text), "#"); text == "" {
		return 0, nil
	}
	number := text
	if _, rest, isAddress := strings.Cut(text, "/clusters/"); isAddress {
		number = path.Clean(rest[:strings.IndexAny(rest+"#", "?#")])
	}
	id, err := triage.ParseID(number)
	if err != nil {
		return 0, refusal.Invalid.Errorf("%.80q is neither a cluster's number nor the address of its page", text)
	}
	return id, nil
}
