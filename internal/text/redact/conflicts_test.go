package redact

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// recordedLogs are what the real detectors printed.
func recordedLogs(t testing.TB) (logs []string) {
	for _, job := range []string{"go-racy", "cpp-racy", "loom-racy"} {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), "internal/server/demo/recorded", job, "output.log"))
		if err != nil {
			t.Fatal(err)
		}
		logs = append(logs, string(text))
	}
	return logs
}

// conflictsOf gives all of each conflict but its free text and its folders, where a secret may stand.
func conflictsOf(t *testing.T, log string) (all []string) {
	t.Helper()
	_, err := parsers.Scan(strings.NewReader(log), func(c parsers.Conflict) error {
		text := fmt.Sprintln(triage.Fingerprint(c), c.Detector, c.Kind, c.Test, c.First)
		for _, access := range c.Accesses {
			text += fmt.Sprintln(access.Op, access.Thread)
			for _, frame := range slices.Concat(access.Stack, access.Creation) {
				text += fmt.Sprintln(frame.Function, filepath.Base(frame.File), frame.Line)
			}
		}
		all = append(all, text)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestRedactionLeavesTheConflictsOfALog(t *testing.T) {
	redactor, err := New([]string{`order-\d+`}, []string{password})
	if err != nil {
		t.Fatal(err)
	}
	secrets := []string{"order-77", keyBegin, "::add-mask::" + random}
	for _, c := range secretCases {
		// One case is a line of a stack, which is no secret beside a report.
		if !strings.Contains(c.text, " +0x") {
			secrets = append(secrets, c.text)
		}
	}
	for _, line := range besideNames {
		secrets = append(secrets, strings.NewReplacer("§", password, "¶", random).Replace(line))
	}
	prefixes := []string{
		"[secret] ", "db-password | ", "mysql | ",
		"", "[jo@example.com] ", githubToken + " | ", "/home/jdoe/job: ", "[token=" + random + "] ", "[order-77] ", "2026-12-01T09:00:00Z " + password + " | ",
		"[https://u:" + random + "@example.com/x] ", "token=" + random + " ",
	}
	sourcePath := regexp.MustCompile(`( )(/\S+\.(?:go|cc|cpp|h|rs):\d)`)
	rng, logs, found := rand.New(rand.NewPCG(3, 4)), recordedLogs(t), 0
	for i := 0; i < 120 && !t.Failed(); i++ {
		log, prefix, density := logs[i%len(logs)], prefixes[rng.IntN(len(prefixes))], []int{2, 10, 60}[rng.IntN(3)]
		if rng.IntN(2) == 0 {
			log = sourcePath.ReplaceAllString(log, "$1/home/jdoe$2")
		}
		var mixed strings.Builder
		for line := range strings.Lines(log) {
			if rng.IntN(density) == 0 {
				line = secrets[rng.IntN(len(secrets))] + "\n" + line
			}
			for line := range strings.Lines(line) {
				mixed.WriteString(prefix + line)
			}
		}
		if log = mixed.String(); i%4 == 0 {
			log = asEvents(log)
		}
		want, clean := conflictsOf(t, log), redactor.String(log)
		if diff := cmp.Diff(want, conflictsOf(t, clean)); diff != "" {
			t.Errorf("log %d, with the prefix %q:\n%s", i, prefix, diff)
		}
		if strings.Contains(clean, githubToken) || strings.Contains(clean, "/home/jdoe") {
			t.Errorf("log %d, with the prefix %q, keeps a secret", i, prefix)
		}
		found += len(want)
	}
	if found < 200 {
		t.Errorf("only %d conflicts were compared", found)
	}
}

func FuzzNoOutputBeforeAReportMakesRedactionSpoilIt(f *testing.F) {
	var seeds []string
	for _, c := range secretCases {
		seeds = append(seeds, c.text)
	}
	report := testenv.RaceLog("Push")
	fuzzing.Run(f, seeds, func(t *testing.T, output string) {
		checkInvariants(t, output)
		// A value that the job masks goes wherever it stands.
		if clean := (*Redactor)(nil).String(output + "\n" + report); !strings.HasSuffix(clean, "\n"+report) && !strings.Contains(output, "add-mask") {
			t.Errorf("got %s", clean)
		}
	})
}

func TestAKeyThatWasCutOffSparesPrefixesAndResults(t *testing.T) {
	hash := strings.Repeat("0123abcd", 5) + " | "
	rest := hash + "WARNING: DATA RACE\n" + hash + "0.258s\n" + hash + "  +0x9\n"
	if got := (*Redactor)(nil).String(hash + keyBegin + "\n" + hash + "  " + keyLine + "\n" + rest); got != hash+keyBegin+"\n"+hash+"  [REDACTED]\n"+rest {
		t.Errorf("got %s", got)
	}
}
