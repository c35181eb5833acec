package views

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

const (
	// usualFolder is where run writes unless it is told otherwise.
	usualFolder = "racedesk-out"
	// replayFolder keeps a replay from replacing the evidence, and the other plans, that it came with.
	replayFolder = "racedesk-replay"
)

// packetCommand gives the job as a line for a POSIX shell.
func packetCommand(record *triage.Record) string {
	var words []string
	if record.Directory != "" && record.Directory != "." {
		words = append(words, "cd", printable.ShellWord("./"+record.Directory), "&&")
	}
	for _, name := range slices.Sorted(maps.Keys(record.DetectorOptions)) {
		if packetVariable.MatchString(name) {
			words = append(words, name+"="+printable.ShellWord(record.DetectorOptions[name]))
		}
	}
	command, flags := "run", record.Flags
	if schedules := record.Schedules; schedules != nil && len(schedules.Hunt) > 0 {
		command, flags = "hunt", slices.Concat(schedules.Hunt, flags)
	}
	words = append(words, "racedesk", command)
	if record.Marker != "" {
		words = append(words, "--marker", printable.ShellWord(record.Marker))
	}
	if record.Workload != nil {
		words = append(words, "--workload", printable.ShellWord(record.Workload.Name))
	}
	if (record.Change != nil || command == "hunt") && record.BaseCommit != "" {
		words = append(words, "--base", printable.ShellWord(record.BaseCommit))
	}
	for _, arg := range slices.Concat(flags, []string{"--"}, record.Command) {
		words = append(words, printable.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

var packetVariable = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)

// rerunCommand gives the narrowest command that shows a finding again, and "" if the record has no command.
func rerunCommand(record *triage.Record, finding triage.Finding) string {
	if record == nil || len(record.Command) == 0 {
		return ""
	}
	if models := record.Models; models != nil {
		// A replay from a checkpoint needs a file that only the run's folder has.
		if i := slices.IndexFunc(models.Replays, func(r triage.Replay) bool { return r.Test == finding.Conflict.Test && r.Checkpoint == "" }); i >= 0 {
			return models.Replays[i].Command
		}
	}
	if _, known := record.NarrowedFor(finding.Fingerprint); !known {
		return packetCommand(record)
	}
	return packetCommand(partOfJob(*record, finding.Fingerprint))
}

// replayCommand gives a finding's tests under one plan.
func replayCommand(record triage.Record, plan triage.Plan, file string) string {
	part := partOfJob(record, plan.Fingerprint)
	part.Flags = append([]string{"--plan", file, "--out", replayFolder}, part.Flags...)
	return packetCommand(part)
}

// partOfJob leaves out what only the whole job can satisfy, such as its change map.
func partOfJob(record triage.Record, fingerprint string) *triage.Record {
	var flags []string
	for pair := range slices.Chunk(record.Flags, 2) {
		if pair[0] != "--plan" && pair[0] != "--lcov" {
			flags = append(flags, pair...)
		}
	}
	record.Flags, record.Schedules, record.Change = flags, nil, nil
	if narrowed, known := record.NarrowedFor(fingerprint); known {
		variables := map[string]string{}
		maps.Copy(variables, record.DetectorOptions)
		maps.Copy(variables, narrowed.Env)
		record.Command, record.DetectorOptions, record.Marker = narrowed.Command, variables, ""
	}
	return &record
}
