package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/racedesk/racedesk/internal/store/storetest"
)

const (
	apiAdmin = "admin-of-the-tests"
	inShop   = "?project=acme/shop"
)

// apiServer is a server on a real store and a real port. Every answer that passes through it is
// checked against the OpenAPI description.
type apiServer struct {
	*Server
	t    *testing.T
	dir  string
	base string
	// ahead moves the server's clock, in nanoseconds.
	ahead atomic.Int64
}

type apiAnswer struct {
	status int
	header http.Header
	body   string
}

var apiDescription = sync.OnceValues(func() (*openapi3.T, error) {
	text, err := openAPI()
	if err != nil {
		return nil, err
	}
	description, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	// Users are told to expect new fields. Here, one that is not described is a mistake.
	for _, schema := range description.Components.Schemas {
		if len(schema.Value.Properties) > 0 && schema.Value.AdditionalProperties.Has == nil {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	openapi3filter.RegisterBodyDecoder("text/markdown", openapi3filter.PlainBodyDecoder)
	return description, nil
})

var apiRouter = sync.OnceValues(func() (routers.Router, error) {
	description, err := apiDescription()
	if err != nil {
		return nil, err
	}
	return legacy.NewRouter(description)
})

func newAPIServer(t *testing.T, config Config) *apiServer {
	t.Helper()
	a := &apiServer{t: t, dir: t.TempDir()}
	config.Store, config.AdminToken = storetest.Open(t, a.dir), apiAdmin
	config.Now = func() time.Time { return time.Now().Add(time.Duration(a.ahead.Load())) }
	var err error
	a.Server, err = New(config)
	a.check(err)
	listening := httptest.NewServer(a.Server)
	t.Cleanup(listening.Close)
	a.base = listening.URL
	return a
}

func (a *apiServer) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// call sends a request such as "GET /healthz". headers are names and values in turn.
func (a *apiServer) call(token, line, body string, headers ...string) apiAnswer {
	a.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.base+path, strings.NewReader(body))
	a.check(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	a.check(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	a.check(err)
	router, err := apiRouter()
	a.check(err)
	if route, _, err := router.FindRoute(request); err == nil {
		a.check(openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
			Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(text)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}))
	}
	return apiAnswer{response.StatusCode, response.Header, string(text)}
}

// must is call as the admin, for a request that has to get that status. It returns the JSON object, if any.
func (a *apiServer) must(status int, line, body string, headers ...string) map[string]any {
	a.t.Helper()
	answer := a.call(apiAdmin, line, body, headers...)
	if answer.status != status {
		a.t.Fatalf("%s: %d %s, want %d", line, answer.status, answer.body, status)
	}
	var object map[string]any
	_ = json.Unmarshal([]byte(answer.body), &object)
	return object
}

func (a *apiServer) projectToken(project string) string {
	a.t.Helper()
	return a.must(http.StatusCreated, "POST /api/v1/tokens?project="+project, `{"name": "ci"}`)["token"].(string)
}
