package stuck

import (
	"testing"
	"time"
)

func TestWait(*testing.T) { time.Sleep(time.Hour) }
