package runner

import (
	"strings"
	"testing"
)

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

func TestAProjectsOwnVariableKeepsOnlyFlagsThatHoldNoSecret(t *testing.T) {
	secret := strings.Repeat("Zq8w", 3)
	for _, flag := range []string{"-DLICENSE_KEY=", "-license=", "-mysql=", "--auth=", "-ldflags=", "-p"} {
		name, _, hasValue := strings.Cut(flag, "=")
		want := "-race [REDACTED] -v"
		if hasValue {
			want = "-race " + name + "=[REDACTED] -v"
		}
		if got := jobVariables([]string{"OWN=-race " + flag + secret + " -v"})["OWN"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, want := range []string{
		"thread",
		" -g3  -O1 -m64 -fPIC -fsanitize=undefined,thread -fno-omit-frame-pointer -std=c++20 -Wno-error=tsan -DNDEBUG -DTHREADS=4 -I/opt/a1/include -Wl,--as-needed -lz",
		"-race -v -count=3 -timeout=1m30s -cpu=1,4 -shuffle=on -tags=e2e,slow -run=^TestA$ -covermode=atomic",
		"-Z sanitizer=thread -Zbuild-std -Copt-level=3 -Ctarget-cpu=native",
		"--cfg loom --cfg=tokio_unstable",
	} {
		if got := jobVariables([]string{"SANITIZER=" + want})["SANITIZER"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
