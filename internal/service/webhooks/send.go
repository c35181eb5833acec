package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/racedesk/racedesk/internal/service/outbox"
)

const (
	maxURLLength  = 2048
	timeLimit     = 15 * time.Second
	longestPause  = time.Hour
	deliveryIDKey = "Racedesk-Delivery"
)

// Host checks a webhook's URL, and returns the one part of it that is no secret. No error quotes the URL.
func Host(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || len(address) > maxURLLength {
		return "", fmt.Errorf("the webhook needs an http or https URL of at most %d bytes", maxURLLength)
	}
	return parsed.Host, checkAddress(parsed.Hostname())
}

// checkAddress keeps a project's admin away from the cloud's metadata service. Other private
// addresses are allowed, because a team's own chat server has one.
func checkAddress(host string) error {
	if address, err := netip.ParseAddr(host); err == nil && address.Unmap().IsLinkLocalUnicast() {
		return errors.New("a webhook may not go to a link-local address")
	}
	return nil
}

var client = &http.Client{
	Timeout: timeLimit,
	// A redirect would turn the POST into a GET that succeeds and delivers nothing.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute,
		DialContext: (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			host, _, _ := net.SplitHostPort(address)
			return checkAddress(host)
		}}).DialContext,
	},
}

// Post is one attempt at sending a message.
type Post struct {
	// URL is the receiver's, and Origin is the address at which its readers reach this server.
	URL, Origin string
	// ID is the same for every attempt, so that a receiver can drop a repeat.
	ID      string
	Message Message
	Now     time.Time
}

// Send makes the attempt. Its error holds neither the URL nor the receiver's answer.
func (p Post) Send(ctx context.Context) error {
	host, err := Host(p.URL)
	if err != nil {
		return err
	}
	content, err := json.Marshal(p.Message.body(p.Origin))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("cannot make a request to %s", host)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(deliveryIDKey, p.ID)
	response, err := client.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", host, err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	err = fmt.Errorf("%s answered %d %s", host, response.StatusCode, http.StatusText(response.StatusCode))
	if seconds, invalid := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); invalid == nil {
		return outbox.NotBefore(err, p.Now.Add(min(time.Duration(seconds)*time.Second, longestPause)))
	}
	return err
}
