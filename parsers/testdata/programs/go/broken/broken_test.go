package broken

import "testing"

func TestMissing(*testing.T) { missing() }
