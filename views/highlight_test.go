package views

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func TestAnExcerptThatWasStoredWithASecretIsShownWithout(t *testing.T) {
	var shown strings.Builder
	for _, line := range highlight(triage.Excerpt{File: "pay.go", Line: 2, Start: 1, Text: `apiKey := "sword` + "fish\"\nstock++"}) {
		for _, token := range line.tokens {
			shown.WriteString(token.Value)
		}
	}
	if want := "apiKey := \"[REDACTED]\"\nstock++\n"; shown.String() != want {
		t.Errorf("got %q, want %q", shown.String(), want)
	}
}
