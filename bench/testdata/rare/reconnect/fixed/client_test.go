package reconnect

import "testing"

func peer(in <-chan chan string) {
	for reply := range in {
		reply <- "pong"
	}
}

func TestPing(t *testing.T) {
	wire := make(chan chan string, 4)
	go peer(wire)
	c := &Client{out: wire}
	defer c.Close()
	for range 3 {
		if p, ok := c.Ping(); ok && p.Body != "pong" {
			t.Errorf("got %q", p.Body)
		}
	}
}
