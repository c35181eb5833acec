package runner

import (
	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/probe/gorace"
	"github.com/racedesk/racedesk/internal/probe/loom"
	"github.com/racedesk/racedesk/internal/probe/tsan"
)

// newProbes lists Go's last, as it may put its hook in front of the command.
func newProbes() []probe.Probe { return []probe.Probe{tsan.New(), loom.New(), gorace.New()} }
