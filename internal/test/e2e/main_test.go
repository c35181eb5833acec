// Package e2e tests the racedesk binary as its users run it, one story to a file.
package e2e

import (
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
