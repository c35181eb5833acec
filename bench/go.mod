// A module of its own, so that the peer stays out of the product's go.mod.
module github.com/racedesk/racedesk/bench

go 1.26.0

require (
	github.com/klauspost/compress v1.21.0
	github.com/maruel/panicparse/v2 v2.5.0
	golang.org/x/sync v0.25.0
	golang.org/x/text v0.45.0
)

replace github.com/racedesk/racedesk => ../
