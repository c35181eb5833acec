package server

import (
	"bytes"
	"context"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

var routeParameter = regexp.MustCompile(`:(\w+)`)

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	a := newAPIServer(t, Config{})
	description, err := apiDescription()
	a.check(err)
	a.check(description.Validate(t.Context()))
	described := map[string]bool{}
	for path, item := range description.Paths.Map() {
		for method := range item.Operations() {
			described[method+" "+path] = true
		}
	}
	for _, route := range a.echo.Routes() {
		name := route.Method + " " + routeParameter.ReplaceAllString(route.Path, "{$1}")
		if isAPI(route.Path) && !described[name] {
			t.Errorf("%s is missing from the files in openapi/", name)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("%s is described, and is no route", name)
	}
}

func TestFromUploadToCluster(t *testing.T) {
	a, log := newAPIServer(t, Config{}), testenv.RaceLog("Push")
	const upload = "POST /api/v1/runs" + inShop + "&commit=3f9d0b2&branch=main&pr=4&run_id=7&attempt=2&job=race"
	run := a.must(http.StatusCreated, upload, log, "Content-Type", "application/x-www-form-urlencoded")
	if run["result"] != "failed" || run["race_count"] != 1.0 || run["pr"] != 4.0 || run["url"] != a.base+"/runs/1" {
		t.Errorf("run = %v", run)
	}
	if again := a.must(http.StatusOK, upload, testenv.Gzip(t, log), "Content-Encoding", "gzip"); again["id"] != run["id"] {
		t.Errorf("the repeat is %v", again)
	}
	a.must(http.StatusCreated, "POST /api/v1/runs?project=ACME/Shop&commit=&pr=&attempt=", testenv.RaceLog("Push", "Pop"))
	for path, want := range map[string]string{
		"/api/v1/runs/1":                           `"first_conflict":"queue/ring.go:41"`,
		"/api/v1/runs/1/log":                       log,
		"/api/v1/runs/1/packet":                    "queue/ring.go:41",
		"/api/v1/runs" + inShop + "&limit=1":       `"total":2,"next":"`,
		"/api/v1/runs" + inShop + "&result=passed": `{"items":[],"total":0}`,
		"/api/v1/clusters" + inShop + "&limit=500": `"total":2}`,
		"/api/v1/clusters/1":                       `"occurrences":2`,
		"/api/v1/clusters/1/occurrences":           `"total":2`,
		"/api/v1/commits/3f9d0b2" + inShop:         `"result":"failed"`,
		"/api/v1/baseline" + inShop:                `"comparable":false`,
		"/api/v1/policy" + inShop:                  `"text":""`,
		"/api/v1/projects":                         `"total":1`,
		"/api/v1/project" + inShop:                 `"allow_attested":false`,
		"/metrics":                                 `racedesk_runs_total{result="failed"} 2`,
		"/healthz":                                 "ok",
		"/api/openapi.yaml":                        "/api/v1/clusters/{id}",
	} {
		if answer := a.call(apiAdmin, "GET "+path, ""); answer.status != http.StatusOK || !strings.Contains(answer.body, want) {
			t.Errorf("%s: %d %s, want %s", path, answer.status, answer.body, want)
		}
	}
}

func TestMultipartUpload(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"allow_attested": true}`)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	a.check(form.WriteField("log", testenv.CleanLog))
	a.check(form.WriteField("log", "the second process\n"))
	a.check(form.WriteField("record", testenv.ScriptRecord(nil)))
	a.check(form.Close())
	kind := []string{"Content-Type", form.FormDataContentType()}
	for _, cut := range []int{10, len(form.Boundary()) + 8} {
		a.must(http.StatusBadRequest, "POST /api/v1/runs"+inShop, body.String()[:body.Len()-cut], kind...)
	}
	if run := a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, body.String(), kind...); run["result"] != "passed" || run["commit"] != "3f9d0b2" {
		t.Errorf("run = %v", run)
	}
	if both := a.call(apiAdmin, "GET /api/v1/runs/1/log", "").body; !strings.Contains(both, testenv.CleanLog) || !strings.Contains(both, "second") {
		t.Errorf("the logs are %q", both)
	}
	if second := a.call(apiAdmin, "GET /api/v1/runs/1/log?file=1", "").body; second != "the second process\n" {
		t.Errorf("the second log is %q", second)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.CleanLog)
	for _, test := range []struct {
		status           int
		line, body, says string
	}{
		{400, "POST /api/v1/runs", "log", "?project="},
		{400, "POST /api/v1/runs?project=../shop", "log", "OWNER/REPO"},
		{400, "POST /api/v1/runs" + inShop + "&pr=four", "log", "pr must be"},
		{400, "POST /api/v1/runs" + inShop + "&job=a%0Ab", "log", "job must be"},
		{422, "POST /api/v1/runs?project=acme/refused", "", "no log"},
		{404, "GET /api/v1/runs?project=acme/refused", "", "acme/refused"},
		{400, "GET /api/v1/runs" + inShop + "&limit=0", "", "limit"},
		{400, "GET /api/v1/runs" + inShop + "&cursor=zz", "", "cursor"},
		{400, "GET /api/v1/runs/1/log?file=1", "", "file"},
		{404, "GET /api/v1/runs/9", "", "run 9"},
		{404, "GET /api/v1/clusters/x", "", "not an id"},
		{404, "GET /api/v1/nothing", "", "/api/v1/nothing"},
		{405, "DELETE /api/v1/runs/1", "", "DELETE"},
		{400, "PATCH /api/v1/project" + inShop, `{"default_brnch": "x"}`, "default_brnch"},
		{422, "PATCH /api/v1/project" + inShop, `{"redact": ["order-("]}`, "order-("},
		{422, "POST /api/v1/tokens" + inShop, "", "name"},
	} {
		if message, _ := a.must(test.status, test.line, test.body)["message"].(string); !strings.Contains(message, test.says) {
			t.Errorf("%s: %q, want %q", test.line, message, test.says)
		}
	}
}

func TestStoppingFinishesTheUploadInFlight(t *testing.T) {
	a := newAPIServer(t, Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	a.check(err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served, closed := make(chan error), make(chan struct{})
	go func() { served <- a.Serve(ctx, closeSignal{listener, closed}) }()

	body, send := io.Pipe()
	// The server asks for the body once the handler reads it, and is told to stop just then.
	traced := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: stop})
	request, err := http.NewRequestWithContext(traced, http.MethodPost, "http://"+listener.Addr().String()+"/api/v1/runs"+inShop, body)
	a.check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + apiAdmin}, "Expect": {"100-continue"}}
	go func() {
		<-closed
		_, err := io.WriteString(send, testenv.RaceLog("Push"))
		send.CloseWithError(err)
	}()
	response, err := http.DefaultClient.Do(request)
	a.check(err)
	a.check(response.Body.Close())
	a.check(<-served)
	if response.StatusCode != http.StatusCreated {
		t.Errorf("status %d", response.StatusCode)
	}
}

type closeSignal struct {
	net.Listener
	closed chan struct{}
}

func (l closeSignal) Close() error {
	close(l.closed)
	return l.Listener.Close()
}
