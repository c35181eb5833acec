package action

import (
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
