package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// trusting makes a new connection for each request, and accepts one certificate alone.
func trusting(t *testing.T, certificate string) visitor {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate))
	return newVisitor(t, &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true})
}

func TestTLSServesClientsAndFollowsARenewal(t *testing.T) {
	t.Parallel()
	dir, renewedUntil := t.TempDir(), time.Now().Add(48*time.Hour)
	first, firstKey := testenv.SelfSigned(t, time.Now().Add(time.Hour))
	renewed, renewedKey := testenv.SelfSigned(t, renewedUntil)
	testenv.WriteFiles(t, dir, map[string]string{"cert.pem": first, "key.pem": firstKey, "roots.pem": first + renewed, "race.log": testenv.RaceLog("Push")})
	server := testenv.StartServer(t, "--tls-cert", filepath.Join(dir, "cert.pem"), "--tls-key", filepath.Join(dir, "key.pem"))
	plainURL := strings.Replace(server.URL, "https:", "http:", 1)

	if cookies := trusting(t, first).expect(http.StatusSeeOther, "GET "+server.SignInURL, "").cookies; len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("signing in set %v, and no one Secure cookie", cookies)
	}
	cli := testenv.Command{Dir: dir, Env: append(server.Env(), "SSL_CERT_FILE=roots.pem")}
	expectCLI(t, cli, "upload --project acme/shop race.log", 1, server.URL+"/runs/1")
	expectCLI(t, cli, "health "+server.URL, 0)
	// This is the image's health check, which knows neither of TLS nor of the certificate's issuer.
	expectCLI(t, testenv.Command{}, "health "+plainURL, 0)
	if log := server.Log(t); strings.Contains(log, "handshake") {
		t.Errorf("the health check fills the log:\n%s", log)
	}
	expectCLI(t, testenv.Command{}, "health "+server.URL, 1, "certificate")
	expectCLI(t, testenv.Command{Env: server.Env()}, "token create --project acme/shop", 2, "certificate", "SSL_CERT_FILE")
	expectCLI(t, testenv.Command{Env: append(server.Env(), "RACEDESK_SERVER="+plainURL)}, "project list", 2, "https://")

	testenv.WriteFiles(t, dir, map[string]string{"cert.pem": renewed})
	for range 2 {
		trusting(t, first).expect(http.StatusOK, "GET "+server.URL+"/healthz", "")
	}
	if log := server.Log(t); strings.Count(log, "the last one stays in use") != 1 {
		t.Errorf("a renewal that is half done is not logged once:\n%s", log)
	}
	testenv.WriteFiles(t, dir, map[string]string{"key.pem": renewedKey})
	metrics := trusting(t, renewed).expect(http.StatusOK, "GET "+server.URL+"/metrics", "", "Authorization", "Bearer "+server.AdminToken).body
	if want := fmt.Sprint("racedesk_tls_expiry_timestamp_seconds ", float64(renewedUntil.Unix())); !strings.Contains(metrics, want) {
		t.Errorf("the metrics lack %q", want)
	}
}

func TestServeNamesWhatItsTLSOrItsLogLacks(t *testing.T) {
	t.Parallel()
	cli := testenv.Command{Dir: t.TempDir()}
	certificate, _ := testenv.SelfSigned(t, time.Now())
	_, otherKey := testenv.SelfSigned(t, time.Now())
	testenv.WriteFiles(t, cli.Dir, map[string]string{"cert.pem": certificate, "key.pem": otherKey, "empty": "\n"})
	const serve = "serve --listen 127.0.0.1:0 "
	expectCLI(t, cli, serve+"--tls-cert cert.pem", 2, "tls-key")
	expectCLI(t, cli, serve+"--tls-cert= --tls-key=", 2, "--tls-cert")
	expectCLI(t, cli, serve+"--tls-cert cert.pem --tls-key lost.pem", 2, "lost.pem")
	expectCLI(t, cli, serve+"--tls-cert cert.pem --tls-key key.pem", 2, "does not match")
	expectCLI(t, cli, serve+"--log-format xml", 2, "text or json")
	cli.Env = []string{"RACEDESK_METRICS_TOKEN_FILE=empty"}
	expectCLI(t, cli, serve, 2, "RACEDESK_METRICS_TOKEN_FILE names an empty file")
}

// The proxy tells the server nothing of the outside, as nginx does by default: not even the host.
func TestLinksCookiesAndFormsWorkThroughAProxy(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	public := "https://" + proxy.Listener.Addr().String()
	server := testenv.StartServer(t, "--public-url", public)
	inner, err := url.Parse(server.URL)
	must(t, err)
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(inner) }}
	proxy.StartTLS()

	dir := t.TempDir()
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	testenv.WriteFiles(t, dir, map[string]string{"roots.pem": string(roots), "race.log": testenv.RaceLog("Push")})
	cli := testenv.Command{Dir: dir, Env: append(server.Env(), "RACEDESK_SERVER="+public, "SSL_CERT_FILE=roots.pem")}
	expectCLI(t, cli, "upload --project acme/shop race.log", 1, public+"/runs/1")
	expectCLI(t, cli, "signin", 0, public+"/signin?code=")

	person := newVisitor(t, proxy.Client().Transport)
	signedIn := person.expect(http.StatusSeeOther, "GET "+server.SignInURL, "")
	if cookies := signedIn.cookies; len(cookies) != 1 || !cookies[0].Secure || !cookies[0].HttpOnly {
		t.Errorf("signing in set %v, and no one cookie that is Secure and HttpOnly", cookies)
	}
	submit := func(status int, note string, headers ...string) visit {
		t.Helper()
		return person.expect(status, "POST "+public+"/clusters/1", "action=note&note="+note, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
	}
	seen := []visit{signedIn, submit(http.StatusSeeOther, "wanted-1", "Sec-Fetch-Site", "same-origin"), submit(http.StatusSeeOther, "wanted-2", "Origin", public)}
	submit(http.StatusForbidden, "forged", "Sec-Fetch-Site", "same-site", "Origin", public)
	submit(http.StatusForbidden, "forged", "Origin", server.URL)
	submit(http.StatusForbidden, "forged", "Origin", "https://other.example", "X-Forwarded-Host", "other.example")
	submit(http.StatusForbidden, "forged")
	for _, path := range []string{"/runs/1", "/api/v1/clusters/1", "/settings?project=acme/shop", "/clusters/1"} {
		seen = append(seen, person.expect(http.StatusOK, "GET "+public+path, ""))
	}
	if page := seen[len(seen)-1].body; !strings.Contains(page, "wanted-1") || !strings.Contains(page, "wanted-2") || strings.Contains(page, "forged") {
		t.Error("the cluster's page does not hold just the notes that came from its own form")
	}
	for i, answer := range seen {
		if strings.Contains(answer.header.Get("Location")+answer.body, inner.Host) {
			t.Errorf("answer %d gives the address behind the proxy", i)
		}
	}
}
