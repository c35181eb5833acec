package server

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func (s *Server) routeProofs() {
	s.route(http.MethodPost, "/api/v1/proofs", uploadRuns, namedOrNewProject, s.uploadProof)
	s.route(http.MethodGet, "/api/v1/proofs", readEvidence, namedProject, s.listProofs)
	s.route(http.MethodGet, "/api/v1/proofs/:id", readEvidence, proofInPath, s.getProof)
	s.route(http.MethodGet, "/api/v1/proofs/:id/log", readEvidence, proofInPath, s.getProofLog)
	s.route(http.MethodGet, "/proofs/:id", readEvidence, proofInPath, s.showProof)
}

// proofInPath is the scope of a route whose :id is a proof.
func proofInPath(c echo.Context, tx *store.Tx, who caller) (subject, error) {
	proof, err := loadByID(c, tx.Proof)
	if err != nil {
		return subject{}, err
	}
	return projectSubject(tx, who, proof.Project)
}

type proofJSON struct {
	triage.StoredProof
	URL string `json:"url"`
}

func (s *Server) proofJSON(c echo.Context, proof triage.StoredProof) proofJSON {
	return proofJSON{StoredProof: proof, URL: s.url(c, proof.Path())}
}

func (s *Server) uploadProof(c echo.Context, about subject) error {
	upload, err := uploadOf(c, about)
	if err != nil {
		return err
	}
	proof, created, err := s.ingest.IngestProof(c.Request().Context(), upload)
	if err != nil {
		return err
	}
	if !created {
		return c.JSON(http.StatusOK, s.proofJSON(c, proof))
	}
	c.Response().Header().Set(echo.HeaderLocation, "/api/v1"+proof.Path())
	return c.JSON(http.StatusCreated, s.proofJSON(c, proof))
}

func (s *Server) listProofs(c echo.Context, about subject) error {
	return answerList(s, c, func(tx *store.Tx, page store.Page) (store.List[proofJSON], error) {
		list, err := tx.Proofs(about.project, page)
		return mapList(list, func(proof triage.StoredProof) proofJSON { return s.proofJSON(c, proof) }), err
	})
}

func (s *Server) getProof(c echo.Context, _ subject) error {
	return answerRead(s, c, func(tx *store.Tx) (proofJSON, error) {
		proof, err := loadByID(c, tx.ProofWithEvidence)
		return s.proofJSON(c, proof), err
	})
}

func (s *Server) getProofLog(c echo.Context, _ subject) error {
	side, known := map[string]int{"before": 0, "after": 1}[c.QueryParam("side")]
	if !known {
		return refusal.Malformed.Errorf("side must be before or after, and is %q", c.QueryParam("side"))
	}
	proof, err := store.Read(s.store, func(tx *store.Tx) (triage.StoredProof, error) { return loadByID(c, tx.Proof) })
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/plain; charset=utf-8")
	return s.copyLog(c.Response(), "", proof.Logs[side])
}

func (s *Server) showProof(c echo.Context, about subject) error {
	clusters := map[string]triage.ID{}
	proof, err := store.Read(s.store, func(tx *store.Tx) (triage.StoredProof, error) {
		proof, err := loadByID(c, tx.ProofWithEvidence)
		for _, finding := range proof.Findings {
			clusters[finding.Fingerprint] = tx.ClusterOf(about.project, finding.Fingerprint)
		}
		return proof, err
	})
	if err != nil {
		return err
	}
	return renderPage(c, http.StatusOK, views.ProofPage(s.viewPage(c, about), proof, clusters))
}

func (s *Server) clusterProofs(_ echo.Context, about subject) (templ.Component, error) {
	proofs, err := store.Read(s.store, func(tx *store.Tx) ([]triage.StoredProof, error) {
		return tx.FingerprintProofs(about.project, about.cluster.Fingerprints...)
	})
	if len(proofs) == 0 {
		return nil, err
	}
	return views.ProofList(proofs, s.now()), err
}
