package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeRuns() {
	s.route(http.MethodPost, "/api/v1/runs", uploadRuns, namedOrNewProject, s.uploadRun)
	s.route(http.MethodGet, "/api/v1/runs", readVerdicts, namedProject, s.listRuns)
	s.route(http.MethodGet, "/api/v1/runs/:id", readVerdicts, runInPath, s.getRun)
	s.route(http.MethodGet, "/api/v1/runs/:id/log", readEvidence, runInPath, s.getRunLog)
	s.route(http.MethodGet, "/api/v1/runs/:id/packet", readEvidence, runInPath, s.getRunPacket)
}

type runJSON struct {
	triage.Run
	URL      string              `json:"url"`
	Findings []triage.Occurrence `json:"findings,omitzero"`
}

func (s *Server) runJSON(c echo.Context, run triage.Run) runJSON {
	return runJSON{Run: run, URL: s.url(c, run.Path())}
}

func (s *Server) answerRun(c echo.Context, status int, run triage.Run) (err error) {
	answer := s.runJSON(c, run)
	answer.Findings, err = store.Read(s.store, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) })
	if err != nil {
		return err
	}
	return c.JSON(status, answer)
}

func uploadOf(c echo.Context, about subject) (ingest.Upload, error) {
	origin, err := originOf(c)
	if err != nil {
		return ingest.Upload{}, err
	}
	if about.who.job != nil {
		origin = about.who.job.vouch(origin)
	}
	return ingest.Upload{
		Project: about.project.Name, Origin: origin, Vouched: about.who.job != nil,
		Body: c.Request().Body, Size: c.Request().ContentLength, ContentType: c.Request().Header.Get(echo.HeaderContentType),
	}, nil
}

func (s *Server) uploadRun(c echo.Context, about subject) error {
	upload, err := uploadOf(c, about)
	if err != nil {
		return err
	}
	upload.Piped = s.awaitPipe(c.Request())
	run, created, err := s.ingest.Ingest(c.Request().Context(), upload)
	if err != nil {
		return err
	}
	if !created {
		// The stored verdict may rest on a rule that has just expired.
		if s.services.Verdicts.ExpiryDue() {
			s.services.CatchUp(c.Request().Context())
		}
		if run, err = store.Read(s.store, func(tx *store.Tx) (triage.Run, error) { return tx.Run(run.ID) }); err != nil {
			return err
		}
		return s.answerRun(c, http.StatusOK, run)
	}
	s.metrics.runs.WithLabelValues(string(run.Result)).Inc()
	c.Response().Header().Set(echo.HeaderLocation, "/api/v1/runs/"+run.ID.String())
	return s.answerRun(c, http.StatusCreated, run)
}

func originOf(c echo.Context) (origin triage.Origin, err error) {
	origin = triage.Origin{
		Commit: c.QueryParam("commit"), Branch: c.QueryParam("branch"), RunID: c.QueryParam("run_id"), Job: c.QueryParam("job"),
		TestedCommit: c.QueryParam("tested_commit"),
	}
	if origin.Trust = triage.Trust(c.QueryParam("trust")); !origin.Trust.Known() {
		return origin, refusal.Malformed.Errorf("trust must be queued, relayed or fork, and is %q", origin.Trust)
	}
	// Buildkite and Travis say "false" when there is no pull request.
	if c.QueryParam("pr") != "false" {
		if origin.PR, err = numberParam(c, "pr", 0, math.MaxInt32); err != nil {
			return origin, err
		}
	}
	origin.Attempt, err = numberParam(c, "attempt", 0, math.MaxInt32)
	return origin, err
}

func (s *Server) listRuns(c echo.Context, about subject) error {
	result, err := resultParam(c)
	if err != nil {
		return err
	}
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[runJSON], error) {
		list, err := tx.Runs(about.project, result, page)
		return mapList(list, func(run triage.Run) runJSON { return s.runJSON(c, run) }), err
	})
}

func (s *Server) getRun(c echo.Context, about subject) error {
	return s.answerRun(c, http.StatusOK, about.run)
}

func (s *Server) getRunLog(c echo.Context, about subject) error {
	logs := about.run.Logs
	if len(logs) == 0 {
		return refusal.NotFound.Errorf("run %s came with no log", about.run.ID)
	}
	if c.QueryParam("file") != "" {
		i, err := numberParam(c, "file", 0, len(logs)-1)
		if err != nil {
			return err
		}
		logs = logs[i : i+1]
	}
	// Damage may show only at a log's end, too late for an answer that has begun to say so.
	for _, log := range logs {
		if err := s.copyLog(io.Discard, "", log); err != nil {
			return err
		}
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/plain; charset=utf-8")
	for _, log := range logs {
		heading := ""
		if len(logs) > 1 {
			heading = "\n==> " + log.Name + " <==\n"
		}
		if err := s.copyLog(c.Response(), heading, log); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) copyLog(w io.Writer, heading string, log triage.RunLog) error {
	text, err := s.store.OpenLog(log.SHA256)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, io.MultiReader(strings.NewReader(heading), text))
	return errors.Join(err, text.Close())
}

func (s *Server) getRunPacket(c echo.Context, about subject) error {
	verdict, err := s.services.Verdicts.OfRun(c.Request().Context(), about.run)
	if err != nil {
		return err
	}
	var packet bytes.Buffer
	if err := views.Packet(&packet, verdict); err != nil {
		return err
	}
	return c.Blob(http.StatusOK, "text/markdown; charset=utf-8", packet.Bytes())
}

// missingRun tells whoever may see the run's project that retention removed it. To others it was not found.
func missingRun(c echo.Context, tx *store.Tx, who caller, notFound error) error {
	id, _ := triage.ParseID(c.Param("id"))
	run, removed, err := tx.RemovedRun(id)
	if err != nil || !removed || !who.reaches(run.Project) {
		return cmp.Or(err, notFound)
	}
	return refusal.Gone.Errorf("run %s passed on %s with no race observed, and has since been removed as an old clean run",
		id, run.ReceivedAt.Format(time.DateOnly))
}
