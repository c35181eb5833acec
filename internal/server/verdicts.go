package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func (s *Server) routeVerdicts() {
	s.route(http.MethodGet, "/api/v1/commits/:commit", readVerdicts, namedProject, s.getCommitVerdict)
	s.route(http.MethodGet, "/api/v1/baseline", readVerdicts, namedProject, s.getBaseline)
	s.route(http.MethodGet, "/api/v1/policy", readVerdicts, namedProject, s.getPolicy)
}

func (s *Server) getCommitVerdict(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (triage.CommitVerdict, error) {
		return verdicts.OfCommit(tx, about.project, c.Param("commit"))
	})
}

func (s *Server) getBaseline(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (triage.Baseline, error) {
		query := baselines.Query{Job: c.QueryParam("job"), Detector: c.QueryParam("detector"), Commit: c.QueryParam("commit"), Head: c.QueryParam("head")}
		return baselines.Compare(tx, about.project, query, c.QueryParams()["fingerprint"], func(string) triage.Hits { return triage.Hits{} })
	})
}

func (s *Server) getPolicy(c echo.Context, about subject) error {
	return answerRead(s, c, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(about.project) })
}
