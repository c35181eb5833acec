package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestAdoptTakesEachRaceOfSeveralFoldersOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	hunt := testenv.ScriptRecord(map[string]any{"artifact_path": "output.log", "schedules": map[string]any{"runs": 9, "hunt": []string{"--runs", "9"}}})
	testenv.WriteFiles(t, ".", map[string]string{
		"run/record.json": testenv.ScriptRecord(map[string]any{"artifact_path": "output.log"}), "run/output.log": testenv.RaceLog("Push"),
		"1/record.json": hunt, "1/output.log": testenv.RaceLog("Push", "Pop"),
		"2/record.json": hunt, "2/output.log": testenv.RaceLog("Pop", "Drain"),
	})
	for dirs, want := range map[string]int{"run": 1, "1 2": 3} {
		cmd, said := &cobra.Command{}, &bytes.Buffer{}
		cmd.SetErr(said)
		known, _, err := findingsIn(cmd, strings.Fields(dirs))
		if err != nil || len(known) != want || strings.Contains(said.String(), "racedesk hunt") != (dirs == "run") {
			t.Errorf("%s: %d races, error %v, and it said %q", dirs, len(known), err, said)
		}
	}
}
