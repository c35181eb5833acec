package server

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// maxConnections is more than all rooms and their queues hold, so some are always free to go.
const maxConnections = 4096

// connections bounds those that are open. To stop accepting would let idle ones shut everybody out,
// so the one that has been without a request the longest makes way.
type connections struct {
	limit int
	mutex sync.Mutex
	// open gives the place in quiet of each connection that has one.
	open  map[net.Conn]*list.Element
	quiet list.List
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	place, known := c.open[conn]
	if !known && state != http.StateNew {
		return
	}
	if place != nil {
		c.quiet.Remove(place)
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.quiet.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	default:
		delete(c.open, conn)
	}
	if len(c.open) > c.limit {
		oldest := c.quiet.Remove(c.quiet.Front()).(net.Conn)
		delete(c.open, oldest)
		// Closing a TLS connection writes to it, and so may wait.
		go func() { _ = oldest.Close() }()
	}
}
