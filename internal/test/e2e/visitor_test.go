package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
)

// visitor is an HTTP client that keeps cookies, as a browser does, and follows no redirect.
type visitor struct {
	t      *testing.T
	client *http.Client
}

func newVisitor(t *testing.T, transport http.RoundTripper) visitor {
	jar, _ := cookiejar.New(nil) // It cannot fail.
	return visitor{t, &http.Client{
		Transport: transport, Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

type visit struct {
	header  http.Header
	cookies []*http.Cookie
	body    string
}

// expect sends a request such as "GET URL", which must get that status. headers are names and values in turn.
func (v visitor) expect(status int, line, body string, headers ...string) visit {
	v.t.Helper()
	method, address, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(body))
	must(v.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(v.t, err)
	if response.StatusCode != status {
		v.t.Fatalf("%s: %d, want %d\n%.600s", line, response.StatusCode, status, text)
	}
	return visit{response.Header, response.Cookies(), string(text)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
