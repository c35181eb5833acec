package ci

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzAJobHasANameThatAServerTakes(f *testing.F) {
	fuzzing.Run(f, []string{`{"os": "linux", "go": 1.26, "with": {"a": [1, null]}}`, `{"a": "` + strings.Repeat("é", 120) + `\n\u001b"}`, `{"a": "\u0007"}`}, func(t *testing.T, matrix string) {
		env := map[string]string{"GITHUB_ACTIONS": "true", "GITHUB_JOB": "race", "RACEDESK_MATRIX": matrix}
		name := Detect(func(name string) string { return env[name] }).Origin.Job
		if !strings.HasPrefix(name, "race") || len(name) > maxJobName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			t.Errorf("the job is %q", name)
		}
	})
}
