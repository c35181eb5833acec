package client

import (
	"context"
	"fmt"
	"net/http"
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
