package server

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const (
	// runsReadForCommit bounds the logs that one page parses. Further runs link to their packets.
	runsReadForCommit = 12
	commitsOfPullPage = 20
)

func (s *Server) routeCommits() {
	s.route(http.MethodGet, "/commits/:commit", readEvidence, namedProject, s.showCommit)
	s.route(http.MethodGet, "/pulls/:number", readEvidence, namedProject, s.showPull)
	s.route(http.MethodGet, "/api/v1/pulls/:number/commits", readEvidence, namedProject, s.listPullCommits)
}

func pullNumber(c echo.Context) (int, error) {
	number, err := strconv.Atoi(c.Param("number"))
	if err != nil || number < 1 {
		return 0, refusal.NotFound.Errorf("%q is not the number of a pull request", c.Param("number"))
	}
	return number, nil
}

func pullVerdicts(tx *store.Tx, project triage.Project, number int, page store.Page) (store.List[triage.CommitVerdict], error) {
	all, err := verdicts.PullCommits(tx, project, number)
	if err != nil {
		return store.List[triage.CommitVerdict]{}, err
	}
	commits, err := slicePage(all, page)
	results := mapList(commits, func(commit string) (verdict triage.CommitVerdict) {
		if err == nil {
			verdict, err = verdicts.OfCommit(tx, project, commit)
		}
		return verdict
	})
	return results, err
}

func (s *Server) listPullCommits(c echo.Context, about subject) error {
	number, err := pullNumber(c)
	if err != nil {
		return err
	}
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[triage.CommitVerdict], error) {
		return pullVerdicts(tx, about.project, number, page)
	})
}

func (s *Server) showCommit(c echo.Context, about subject) error {
	commit := c.Param("commit")
	// echo leaves a parameter escaped when the path holds an escaped slash.
	if unescaped, err := url.PathUnescape(commit); err == nil && c.Request().URL.RawPath != "" {
		commit = unescaped
	}
	return s.showJobs(c, about, func(tx *store.Tx) (detail views.CommitDetail, err error) {
		detail.Verdict, err = verdicts.OfCommit(tx, about.project, commit)
		return detail, err
	})
}

func (s *Server) showPull(c echo.Context, about subject) error {
	number, err := pullNumber(c)
	if err != nil {
		return err
	}
	return s.showJobs(c, about, func(tx *store.Tx) (views.CommitDetail, error) {
		commits, err := pullVerdicts(tx, about.project, number, store.Page{Limit: commitsOfPullPage})
		if err != nil {
			return views.CommitDetail{}, err
		}
		detail := views.CommitDetail{Pull: number}
		if len(commits.Items) > 0 {
			detail.Verdict, detail.Earlier = commits.Items[0], commits.Items[1:]
			return detail, nil
		}
		proofs, err := proofsOf(tx, about.project, detail)
		if err != nil || len(proofs) == 0 {
			return detail, cmp.Or(err, refusal.NotFound.Errorf("%s has no run that names pull request %d and its commit", about.project.Name, number))
		}
		detail.Verdict, err = verdicts.OfCommit(tx, about.project, proofs[0].Commit)
		return detail, err
	})
}

// proofsOf gives the proofs that a run of the commit shows, whether or not there is such a run.
func proofsOf(tx *store.Tx, project triage.Project, detail views.CommitDetail) ([]triage.StoredProof, error) {
	origin := triage.Origin{Commit: detail.Verdict.Commit, PR: detail.Pull}
	if len(detail.Runs) > 0 {
		origin.PR = cmp.Or(origin.PR, detail.Runs[0].PR)
	}
	return tx.RunProofs(triage.Run{Project: project.Name, Origin: origin})
}

// showJobs completes the commit that find gives with its runs and their evidence.
func (s *Server) showJobs(c echo.Context, about subject, find func(*store.Tx) (views.CommitDetail, error)) error {
	detail, err := store.Read(s.store, func(tx *store.Tx) (detail views.CommitDetail, err error) {
		if detail, err = find(tx); err == nil {
			detail.Runs, err = tx.CommitRuns(about.project, detail.Verdict.Commit)
			_, detail.Removed = tx.RemovedCommit(about.project, detail.Verdict.Commit)
		}
		if err == nil {
			detail.Proofs, err = proofsOf(tx, about.project, detail)
		}
		return detail, err
	})
	if err != nil {
		return err
	}
	detail.Evidence = map[triage.ID]views.RunDetail{}
	for _, run := range detail.RunsByUrgency(runsReadForCommit) {
		evidence, err := s.runDetail(c.Request().Context(), about.project, run)
		if err != nil {
			// The stored verdict stands, and one lost log must not hide the other jobs.
			s.log.Warn("cannot read a run's logs", "run", run.ID, "error", err)
			continue
		}
		detail.Evidence[run.ID] = evidence
	}
	return renderPage(c, http.StatusOK, views.CommitPage(s.viewPage(c, about), detail))
}
