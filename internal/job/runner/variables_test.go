package runner

import "testing"

func TestAProjectsOwnVariableIsKeptOnlyIfItTurnsADetectorOn(t *testing.T) {
	for entry, want := range map[string]bool{
		"EXTRA_CFLAGS=-g -fsanitize=undefined,thread -O1": true,
		"TESTFLAGS=-race":                     true,
		"MODEL_FLAGS=--cfg loom":              true,
		"SANITIZER=thread":                    true,
		"ENABLE_TSAN=ON":                      true,
		"EXTRA_CFLAGS=-g -fsanitize=address":  false,
		"CI_COMMIT_MESSAGE=Test with -race":   false,
		"CI_COMMIT_MESSAGE=-race finds a bug": false,
		"FEATURE_FLAGS=-racetrack":            false,
		"RACE=the text of a report":           false,
		"RUST_BACKTRACE=1":                    false,
	} {
		if got := len(jobVariables([]string{entry})) == 1; got != want {
			t.Errorf("%s is kept: %t, want %t", entry, got, want)
		}
	}
}
