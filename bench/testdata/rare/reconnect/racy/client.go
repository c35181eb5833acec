// Package reconnect keeps a link alive with pings.
package reconnect

import (
	"sync"
	"time"
)

type Client struct {
	out   chan<- chan string
	epoch int
	wg    sync.WaitGroup
}

type Pong struct {
	Body  string
	Epoch int
}

func (c *Client) Ping() (Pong, bool) {
	res := make(chan Pong, 1)
	c.wg.Go(func() {
		reply := make(chan string, 1)
		c.out <- reply
		body := <-reply
		res <- Pong{body, c.epoch}
	})
	select {
	case p := <-res:
		return p, true
	case <-time.After(60 * time.Millisecond):
		c.redial()
		return Pong{}, false
	}
}

func (c *Client) redial() {
	// Race: the abandoned ping still reads epoch.
	c.epoch++
}

func (c *Client) Close() {
	c.wg.Wait()
	close(c.out)
}
