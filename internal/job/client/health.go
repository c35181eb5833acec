package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const healthTimeout = 10 * time.Second

// CheckHealth asks the server at that URL, once and with no token, whether it can read its data.
func CheckHealth(ctx context.Context, server string) error {
	c, err := newClient(server, "")
	if err != nil {
		return fmt.Errorf("%q is not a server's URL, such as http://127.0.0.1:7878", server)
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	c.followLocalTLS(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/healthz", nil)
	if err != nil {
		return err
	}
	var answer struct{ Status string }
	if err := c.send(request, &answer); err != nil {
		return err
	}
	if answer.Status != "ok" {
		return c.notRacedesk()
	}
	return nil
}

// followLocalTLS lets an image's one health check serve with and without TLS. A certificate does not name
// loopback, and whoever asks for http:// has asked for no proof. TLS is tried first since the server logs
// a plain request to a TLS port, and not the reverse.
func (c *Client) followLocalTLS(ctx context.Context) {
	address, err := url.Parse(c.base)
	if err != nil || address.Scheme != "http" || !isLoopback(address.Hostname()) {
		return
	}
	unchecked := &tls.Config{InsecureSkipVerify: true}
	connection, err := (&tls.Dialer{Config: unchecked}).DialContext(ctx, "tcp", address.Host)
	if err != nil {
		return
	}
	_ = connection.Close()
	address.Scheme = "https"
	c.base, c.http.Transport = address.String(), &http.Transport{TLSClientConfig: unchecked}
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || host == "localhost"
}
