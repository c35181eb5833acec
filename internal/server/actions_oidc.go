package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// DefaultActionsIssuer signs the OIDC tokens of jobs on github.com.
const DefaultActionsIssuer = "https://token.actions.githubusercontent.com"

const issuerTimeout = 10 * time.Second

// actionsIssuer verifies the OIDC tokens of GitHub Actions jobs.
type actionsIssuer struct {
	url string
	// verifier is made at the first token, so that a server starts while the issuer is down.
	verifier atomic.Pointer[oidc.IDTokenVerifier]
}

// actionsJob is what GitHub says of a job. Its repository's name and its "sub" are left out, since names can be reused.
type actionsJob struct {
	RepositoryID string `json:"repository_id"`
	RunID        string `json:"run_id"`
	RunAttempt   string `json:"run_attempt"`
	Event        string `json:"event_name"`
	Ref          string `json:"ref"`
	HeadRef      string `json:"head_ref"`
	SHA          string `json:"sha"`
}

// claimedJob reads a token without checking it. A token of this server's own is no JWT, and gives nil.
func claimedJob(token string) *actionsJob {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return nil
	}
	var job actionsJob
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &job) != nil || job.RepositoryID == "" {
		return nil
	}
	return &job
}

// actionsCaller gives a job the role of CI in the project that has its repository's id.
func (s *Server) actionsCaller(c echo.Context, token string, job *actionsJob) (caller, error) {
	if s.publicURL == "" {
		// The Host header will not do: with it, a token made for another server could be replayed here.
		return caller{}, refusal.Unauthenticated.Errorf("OIDC tokens are taken only by a server with --public-url, which is their audience")
	}
	projects, err := store.Read(s.store, (*store.Tx).Projects)
	if err != nil {
		return caller{}, err
	}
	who := caller{role: ciRole, job: job}
	for _, project := range projects {
		if project.RepositoryID != 0 && strconv.FormatInt(project.RepositoryID, 10) == job.RepositoryID &&
			(who.project == "" || strings.EqualFold(project.Name, c.QueryParam("project"))) {
			who.project = project.Name
		}
	}
	if who.project == "" {
		return caller{}, refusal.Forbidden.Errorf("no project takes OIDC tokens of the repository with the id %.20q: "+
			"an admin allows it with `racedesk project set --project OWNER/REPO --repository-id %.20[1]q`", job.RepositoryID)
	}
	if err := s.verifyActionsToken(c.Request().Context(), token); err != nil {
		return caller{}, err
	}
	return who, nil
}

// verifyActionsToken checks the signature, the issuer, the expiry and the audience.
func (s *Server) verifyActionsToken(ctx context.Context, token string) error {
	verifier := s.actions.verifier.Load()
	if verifier == nil {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: issuerTimeout}), s.actions.url)
		if err != nil {
			return s.issuerDown(err)
		}
		verifier = provider.Verifier(&oidc.Config{ClientID: s.publicURL, Now: s.now})
		s.actions.verifier.Store(verifier)
	}
	_, err := verifier.Verify(ctx, token)
	switch {
	case err == nil:
		return nil
	case strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"):
		// The library has no type for this error.
		return s.issuerDown(err)
	}
	return refusal.Unauthenticated.Errorf("the OIDC token is not valid here: %.300v", err)
}

func (s *Server) issuerDown(err error) error {
	s.log.Warn("cannot read the keys of the Actions issuer", "issuer", s.actions.url, "error", err)
	return refusal.Unavailable.Errorf("the server cannot read the keys of %s, and so cannot check the OIDC token", s.actions.url)
}

// vouch replaces what an upload says of its run, event and ref by what GitHub says.
func (job *actionsJob) vouch(origin triage.Origin) triage.Origin {
	ref := triage.RefOrigin(job.Ref, job.HeadRef)
	attempt, _ := strconv.Atoi(job.RunAttempt)
	origin.Branch, origin.PR, origin.RunID, origin.Attempt = ref.Branch, ref.PR, job.RunID, cmp.Or(attempt, origin.Attempt)
	trust := triage.TrustOf(job.Event, false)
	origin.Trust = origin.Trust.Min(trust)
	// The token of a pull request names only its test merge, and that of a relay the default branch.
	if ref.PR == 0 && trust != triage.Relayed {
		origin.Commit = job.SHA
	}
	return origin
}
