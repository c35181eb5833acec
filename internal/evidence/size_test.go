package evidence

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestARecordIsBoundedInBytesAndInValues(t *testing.T) {
	for says, field := range map[string]any{
		"larger than 16 MiB":      strings.Repeat("x", maxRecordSize),
		"more than 500000 values": json.RawMessage("[" + strings.Repeat("{},", maxRecordValues/2) + "{}]"),
	} {
		text := testenv.ScriptRecord(map[string]any{"reasons": field})
		_, recordErr := DecodeRecord(strings.NewReader(text), nil)
		_, proofErr := DecodeProof(strings.NewReader(text), nil)
		for _, err := range []error{recordErr, proofErr} {
			if err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("error %v, want %q", err, says)
			}
		}
	}
	if got := countValues([]byte(`{"a,[": ["\",{\\", 1]}`)); got != 3 {
		t.Errorf("counted %d values, and there are 3", got)
	}
}
