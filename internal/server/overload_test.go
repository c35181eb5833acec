package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func checkBusy(t *testing.T, answer apiAnswer) {
	t.Helper()
	if answer.status != http.StatusServiceUnavailable || answer.header.Get("Retry-After") != retryAfter || !strings.Contains(answer.body, "busy") {
		t.Errorf("got %d %v %s", answer.status, answer.header, answer.body)
	}
}

func TestHundredsOfClientsAreAllServed(t *testing.T) {
	l := listen(t, func(*Server) {})
	const stalled, clients = 20, 200
	for range stalled {
		l.begin(postRun, 100, asAdmin, "Expect: 100-continue").expect(http.StatusContinue, "")
	}
	log := testenv.RaceLog("Push")
	var uploads []wire
	for i := range clients {
		uploads = append(uploads, l.begin(fmt.Sprint(postRun, "&run_id=", i), len(log), asAdmin))
	}
	for _, upload := range uploads {
		upload.send(log)
	}
	for _, upload := range uploads {
		upload.expect(http.StatusCreated, `"race_count":1`)
	}
	if cluster := l.must(http.StatusOK, "GET /api/v1/clusters/1", ""); cluster["occurrences"] != float64(clients) {
		t.Errorf("cluster = %v", cluster)
	}
}

func TestAFloodOfUploadsIsTurnedAwayAndPagesStillAnswer(t *testing.T) {
	l := listen(t, func(*Server) {})
	l.must(http.StatusCreated, postRun, testenv.RaceLog("Push"))
	var flood []wire
	answers := make(chan apiAnswer, 800)
	for range cap(answers) {
		stalled := l.begin(postRun, 100, asAdmin)
		flood = append(flood, stalled)
		go func() {
			answer, _ := stalled.answer()
			answers <- answer
		}()
	}
	checkBusy(t, <-answers)
	for _, path := range []string{"/healthz", "/metrics", "/clusters" + inShop, "/runs/1", "/api/v1/runs/1/log"} {
		l.must(http.StatusOK, "GET "+path, "")
	}
	for _, stalled := range flood {
		_ = stalled.Close()
	}
	answer := apiAnswer{status: http.StatusServiceUnavailable}
	for tries := 0; answer.status == http.StatusServiceUnavailable && tries < 10_000; tries++ {
		answer = l.call(apiAdmin, postRun, testenv.CleanLog)
	}
	if answer.status != http.StatusCreated {
		t.Errorf("after the flood: %d %s", answer.status, answer.body)
	}
}

func TestAFullLimiterBlocksNoOther(t *testing.T) {
	l := listen(t, func(s *Server) { s.limiters.requests = admit.NewLimiter("other requests", 1, 1, brief) })
	body := `{"name": "nightly"}`
	holder := l.begin(postToken, len(body), asAdmin, "Expect: 100-continue")
	holder.expect(http.StatusContinue, "")
	checkBusy(t, l.call(apiAdmin, "GET /api/v1/projects", ""))
	checkBusy(t, l.call(apiAdmin, "GET /", ""))
	l.must(http.StatusOK, "GET /healthz", "")
	l.must(http.StatusCreated, "POST /api/v1/runs?project=acme/other", testenv.CleanLog)
	holder.send(body)
	holder.expect(http.StatusCreated, "nightly")
}

func TestLimitedRoutesExist(t *testing.T) {
	routes := map[string]bool{}
	for _, route := range newAPIServer(t, Config{}).echo.Routes() {
		routes[route.Method+" "+route.Path] = true
	}
	for route := range routeKinds {
		if !routes[route] {
			t.Errorf("there is no route %s", route)
		}
	}
}
