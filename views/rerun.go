package views

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

const (
	// usualFolder is where run writes unless it is told otherwise.
	usualFolder = "racedesk-out"
	// replayFolder keeps a replay from replacing the evidence, and the other plans, that it came with.
	replayFolder = "racedesk-replay"
)

// JobCommand gives the job as a line for a POSIX shell, in any checkout.
func JobCommand(record *triage.Record) string {
	var words []string
	root := `"$PWD"` + strings.Repeat("/..", len(strings.FieldsFunc(record.Checkout.Workdir, func(r rune) bool { return r == '/' })))
	if record.Directory != "" && record.Directory != "." {
		words = append(words, "cd", printable.ShellWord("./"+record.Directory), "&&")
	}
	variables := jobVariables(record)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		words = append(words, name+"="+shellLine([]string{variables[name]}, record.Checkout.Root, root))
	}
	command, flags := "run", record.Flags
	if schedules := record.Schedules; schedules != nil && len(schedules.Hunt) > 0 {
		command, flags = "hunt", slices.Concat(schedules.Hunt, flags)
	}
	words = append(words, "racedesk", command)
	if record.Marker != "" {
		words = append(words, "--marker", printable.ShellWord(record.Marker))
	}
	if record.Job != "" {
		words = append(words, "--job", printable.ShellWord(record.Job))
	}
	if record.Workload != nil {
		words = append(words, "--workload", printable.ShellWord(record.Workload.Name))
	}
	if (record.Change != nil || command == "hunt") && record.BaseCommit != "" {
		words = append(words, "--base", printable.ShellWord(record.BaseCommit))
	}
	words = append(words, shellLine(slices.Concat(flags, []string{"--"}, record.Command), record.Checkout.Root, root))
	return strings.Join(words, " ")
}

var packetVariable = lazyregexp.New(`^[A-Z][A-Z0-9_]*$`)

// jobVariables are those that the job was started with. An older record has only what the detector got.
func jobVariables(record *triage.Record) map[string]string {
	variables := maps.Clone(record.JobVariables)
	if variables == nil {
		variables = maps.Clone(record.DetectorOptions)
	}
	maps.DeleteFunc(variables, func(name, _ string) bool { return !packetVariable.MatchString(name) })
	return variables
}

// shellLine quotes arguments, and spells the root of the recorded checkout as the shell's text for that of another.
func shellLine(args []string, recorded, root string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = cmp.Or(shellWord(arg, append([]respelling{{recorded, root}}, homes...)), "''")
	}
	return strings.Join(words, " ")
}

// respelling is a folder as a record has it, and the shell's text for it.
type respelling struct{ recorded, shell string }

// homes are what redaction leaves of anyone's home folder.
var homes = []respelling{{"/home/" + redact.AnyUser, `"$HOME"`}, {"/Users/" + redact.AnyUser, `"$HOME"`}}

func shellWord(text string, folders []respelling) string {
	if text == "" {
		return ""
	}
	if len(folders) == 0 {
		// Cargo parts its encoded flags with a byte that cannot be shown.
		return strings.ReplaceAll(printable.ShellWord(text), "\x1f", `'"$(printf '\037')"'`)
	}
	parts := cutAtRoot(text, folders[0].recorded)
	for i, part := range parts {
		parts[i] = shellWord(part, folders[1:])
	}
	return strings.Join(parts, folders[0].shell)
}

// cutAtRoot gives what stands around each mention of a checkout's root, as a whole path or as the start of one.
func cutAtRoot(text, root string) (parts []string) {
	const separators = " \t\n\x1f=:,;\"'"
	start := 0
	for from := 0; len(root) > 1; {
		at := strings.Index(text[from:], root)
		if at < 0 {
			break
		}
		at, from = from+at, from+at+len(root)
		opens := at == 0 || strings.Contains(separators, text[at-1:at]) || strings.HasSuffix(text[:at], "-I") || strings.HasSuffix(text[:at], "-L")
		if opens && (from == len(text) || strings.ContainsAny(text[from:from+1], separators+"/")) {
			parts, start = append(parts, text[start:at]), from
		}
	}
	return append(parts, text[start:])
}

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
		return JobCommand(record)
	}
	return JobCommand(partOfJob(*record, finding.Fingerprint))
}

// replayCommand gives a finding's tests under one plan.
func replayCommand(record triage.Record, plan triage.Plan, file string) string {
	part := partOfJob(record, plan.Fingerprint)
	part.Flags = append([]string{"--plan", file, "--out", replayFolder}, part.Flags...)
	return JobCommand(part)
}

// partOfJob leaves out what only the whole job can satisfy, such as its change map and its name.
func partOfJob(record triage.Record, fingerprint string) *triage.Record {
	var flags []string
	for pair := range slices.Chunk(record.Flags, 2) {
		if pair[0] != "--plan" && pair[0] != "--lcov" {
			flags = append(flags, pair...)
		}
	}
	record.Flags, record.Schedules, record.Change, record.Job = flags, nil, nil, ""
	if narrowed, known := record.NarrowedFor(fingerprint); known {
		variables := map[string]string{}
		maps.Copy(variables, record.JobVariables)
		// No script sets the detector's options now. Where processes got different ones, the record joins them.
		for name, value := range record.DetectorOptions {
			if !strings.Contains(value, " | ") {
				variables[name] = value
			}
		}
		maps.Copy(variables, narrowed.Env)
		record.Command, record.JobVariables, record.Marker = narrowed.Command, variables, ""
	}
	return &record
}
