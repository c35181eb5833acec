package runner

import (
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/probe/gorace"
	"github.com/racedesk/racedesk/internal/job/probe/loom"
	"github.com/racedesk/racedesk/internal/job/probe/tsan"
	"github.com/racedesk/racedesk/internal/job/probe/valgrind"
)

// newProbes lists Go's last, as it may put its hook in front of the command.
func newProbes() []probe.Probe {
	return []probe.Probe{tsan.New(), loom.New(), valgrind.New(), gorace.New()}
}
