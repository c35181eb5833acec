package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/server/certificate"
	"github.com/racedesk/racedesk/internal/test/pins"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// tour calls every route of the API, and notes what the handlers really read and answer with.
type tour struct {
	*apiServer
	mutex    sync.Mutex
	shapes   *pins.Shapes
	answered map[string]bool
}

// watchedContext tells the tour what a handler does.
type watchedContext struct {
	echo.Context
	tour  *tour
	route string
}

func (c watchedContext) note(add func(*pins.Shapes)) {
	c.tour.mutex.Lock()
	defer c.tour.mutex.Unlock()
	add(c.tour.shapes)
}

func (c watchedContext) QueryParam(name string) string {
	c.note(func(s *pins.Shapes) { s.Entries = append(s.Entries, c.route+" ?"+name) })
	return c.Context.QueryParam(name)
}

func (c watchedContext) Bind(into any) error {
	c.note(func(s *pins.Shapes) { s.Add(c.route+" body", reflect.TypeOf(into)) })
	return c.Context.Bind(into)
}

func (c watchedContext) JSON(status int, answer any) error {
	c.note(func(s *pins.Shapes) {
		path := c.route + " answer"
		if status >= http.StatusBadRequest {
			path = c.route + " refusal"
		}
		if _, untyped := answer.(map[string]string); untyped {
			text, _ := json.Marshal(answer)
			_ = s.AddDocument(path, text)
		} else {
			s.Add(path, reflect.TypeOf(answer))
		}
	})
	return c.Context.JSON(status, answer)
}

// visit sends a request to a route, with each parameter of its path filled in.
func (t *tour) visit(route, query, body string, headers ...string) apiAnswer {
	t.t.Helper()
	line := routeParameter.ReplaceAllString(strings.Replace(route, ":commit", "3f9d0b2", 1), "1")
	answer := t.call(apiAdmin, line+inShop+query, body, headers...)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if answer.status < http.StatusBadRequest {
		kind, _, _ := strings.Cut(answer.header.Get(echo.HeaderContentType), ";")
		t.answered[route] = true
		t.shapes.Entries = append(t.shapes.Entries, strings.TrimSpace(fmt.Sprintf("%s %d %s", pinnedName(route), answer.status, kind)))
	}
	return answer
}

// pinnedName drops the names of a path's parameters, which no caller sees.
func pinnedName(route string) string { return routeParameter.ReplaceAllString(route, "{}") }

// newConnectedServer has TLS, and a GitHub that fails every request.
func newConnectedServer(t *testing.T) (a *apiServer, stub string) {
	gitHub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(gitHub.Close)
	client, err := github.New(github.Config{APIURL: gitHub.URL, Token: "unused"})
	if err != nil {
		t.Fatal(err)
	}
	a = newAPIServer(t, Config{GitHub: GitHubConfig{Client: client, WebhookSecret: apiAdmin}})
	dir := t.TempDir()
	chain, key := testenv.SelfSigned(t, time.Now().Add(time.Hour))
	testenv.WriteFiles(t, dir, map[string]string{"chain": chain, "key": key})
	a.certificate, err = certificate.Load(filepath.Join(dir, "chain"), filepath.Join(dir, "key"), a.log)
	a.check(err)
	return a, gitHub.URL
}

func (t *tour) uploadProof() {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for field, name := range map[string]string{"proof": "proof.json", "before": "before/output.log", "after": "after/output.log"} {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), "internal/server/demo/recorded/go-proof", name))
		t.check(err)
		part, err := form.CreateFormFile(field, filepath.Base(name))
		t.check(err)
		_, _ = part.Write(text)
	}
	t.check(form.Close())
	t.visit("POST /api/v1/proofs", "", body.String(), echo.HeaderContentType, form.FormDataContentType())
}

// makeThings calls the routes that need a body or a query, and leaves a thing of each kind with the ID 1.
func (t *tour) makeThings(stub string) {
	brief := diagnosis.Excerpt{File: "ring.go", First: 7, Lines: []string{"r.count++"}}.Markdown("")
	for _, step := range [][3]string{
		{"POST /api/v1/runs", "&commit=3f9d0b2&pr=1", testenv.RaceLog("Push")},
		{"POST /api/v1/runs", "&commit=3f9d0b2&pr=1", testenv.RaceLog("Push")},
		{"POST /api/v1/runs", "", testenv.RaceLog("Push", "Pop")},
		{"POST /api/v1/clusters/:id/changes", "", `{"action": "confirm"}`},
		{"POST /api/v1/clusters/changes", "", `{"action": "note", "note": "seen", "clusters": ["1"]}`},
		{"POST /api/v1/clusters/:id/briefs", "", fmt.Sprintf(`{"text": %q}`, brief)},
		{"POST /api/v1/clusters/:id/diagnoses", "", fmt.Sprintf(`{"brief": "1", "answer": %q}`, scriptedAnswer)},
		{"POST /api/v1/clusters/:id/reproductions", "", `{"diagnosis": "1", "run": "2"}`},
		{"POST /api/v1/clusters/:id/issue"},
		{"POST /api/v1/suppressions", "", `{"cluster": "1"}`},
		{"POST /api/v1/suppressions/preview", "", t.rule(`"cluster": "1"`)},
		{"POST /api/v1/suppressions", "", t.rule(`"cluster": "1"`)},
		{"POST /api/v1/suppressions/:id/changes", "", `{"action": "reassign", "revision": 1, "owner": "@acme/cart", "why": "It moved."}`},
		{"POST /api/v1/suppressions/import", "", `{"items": [{"pattern": "race:queue.Drain"}]}`},
		{"POST /api/v1/suppressions/adopt", "", `{"owner": "@acme/queue"}`},
		{"GET /api/v1/suppressions/export"},
		{"GET /api/v1/suppressions/export", "&format=csv"},
		{"POST /api/v1/meetings", "", `{"number": 1}`},
		{"POST /api/v1/tokens", "", `{"name": "ci"}`},
		{"POST /api/v1/members", "", `{"name": "@lead", "role": "viewer"}`},
		{"PATCH /api/v1/members/:id", "", `{"role": "admin"}`},
		{"PUT /api/v1/webhook", "", fmt.Sprintf(`{"url": %q}`, stub)},
	} {
		t.visit(step[0], step[1], step[2])
	}
	t.uploadProof()
	plan := t.planText(t.planOf("1", 20))
	t.visit("POST /api/v1/plans", "", plan)
	t.visit("POST /api/v1/clusters/:id/plan", "", plan)
	t.visit("POST /api/v1/bisections", "", t.bisectionOf("1", "3f9d0b2", 0.99))
	t.visit("POST /api/v1/clusters/:id/bisection", "", t.bisectionOf("1", "3f9d0b2", 0.99))
	t.visit("GET /api/v1/proofs/:id/log", "&side=before", "")
	// The export is a file, which is written without echo's help.
	t.check(t.shapes.AddDocument("GET /api/v1/suppressions/export answer", []byte(t.visit("GET /api/v1/suppressions/export", "&format=json", "").body)))
	t.check(t.shapes.AddDocument("any error", []byte(t.visit("GET /api/v1/nothing", "", "").body)))
}

func TestPinnedAPI(t *testing.T) {
	a, stub := newConnectedServer(t)
	tour := &tour{apiServer: a, answered: map[string]bool{}, shapes: pins.NewShapes(map[reflect.Type]string{
		reflect.TypeFor[runJSON](): "Run", reflect.TypeFor[clusterJSON](): "Cluster", reflect.TypeFor[proofJSON](): "Proof",
		reflect.TypeFor[ruleJSON](): "Suppression", reflect.TypeFor[diagnosisJSON](): "Diagnosis",
	})}
	a.echo.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			watched := watchedContext{c, tour, pinnedName(a.routeOf(c))}
			err := next(watched)
			// Only a refused rule is promised more than a message.
			if err != nil && strings.HasPrefix(watched.route, "POST /api/v1/suppressions") {
				a.handleError(err, watched)
				return nil
			}
			return err
		}
	})
	// A request for an issue waits until GitHub has been tried.
	defer a.startBackground(t.Context())()
	tour.makeThings(stub)
	// GitHub's webhook speaks GitHub's protocol, so its address is all that is ours.
	const gitHubWebhook = "POST /api/v1/github/webhook"
	// Backwards, so that deleting comes last.
	for _, route := range slices.Backward(slices.Sorted(maps.Keys(a.routes))) {
		if _, path, _ := strings.Cut(route, " "); route == gitHubWebhook {
			tour.shapes.Entries = append(tour.shapes.Entries, route)
		} else if isAPI(path) && !tour.answered[route] {
			if answer := tour.visit(route, "", ""); !tour.answered[route] {
				t.Fatalf("%s answered %d %s: add a request that it takes to makeThings", route, answer.status, answer.body)
			}
		}
	}
	pins.Check(t, "api.txt", tour.shapes.Entries)
}

func TestPinnedPages(t *testing.T) {
	var pages []string
	for route := range newSignInServer(t).routes {
		if path, isGet := strings.CutPrefix(route, "GET "); isGet && !isAPI(path) && !strings.HasPrefix(path, "/assets/") {
			pages = append(pages, pinnedName(path))
		}
	}
	pins.Check(t, "pages.txt", pages)
}

func TestPinnedMetrics(t *testing.T) {
	a, _ := newConnectedServer(t)
	// Served in this goroutine, the request is counted before the metrics are read.
	a.echo.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/healthz", nil))
	families, err := a.metrics.registry.Gather()
	a.check(err)
	var entries []string
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "racedesk_") {
			continue
		}
		for _, series := range family.GetMetric() {
			entry := family.GetName() + " " + strings.ToLower(family.GetType().String())
			for _, label := range series.GetLabel() {
				if entry += " " + label.GetName(); !slices.Contains([]string{"route", "status", "version"}, label.GetName()) {
					entry += "=" + label.GetValue()
				}
			}
			entries = append(entries, entry)
		}
	}
	pins.Check(t, "metrics.txt", entries)
}
