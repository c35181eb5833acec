package server

import (
	"net/http"
	"testing"
	"time"
)

func TestDeliveriesAreRetriedThroughTheAPI(t *testing.T) {
	room := newChatRoom(t)
	room.setDown(true)
	room.report("branch=main", "Push")
	room.hears()
	room.setDown(false)
	// With the clock set back, the next attempt cannot come due by itself.
	room.ahead.Store(-int64(time.Hour))
	room.hears()
	room.must(http.StatusNoContent, "POST /api/v1/deliveries/retry"+inShop, "")
	room.hears("New")
}
