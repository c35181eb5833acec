package tsan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// discarded lists, once for each program and cause, the processes whose reports nobody could have seen.
func (p *tsanProbe) discarded() (found []triage.Exclusion) {
	for _, proc := range p.processes {
		if _, redirected := p.redirected.Load(proc.pid); proc.seen == nil || redirected || proc.seen.parsed.LogPath() != "" {
			continue
		}
		seen, stream := proc.seen, "standard error"
		exclusion := triage.Exclusion{Kind: triage.ExcludedByOption, Name: "2>" + os.DevNull, Path: p.job.Shown(proc.path)}
		if seen.parsed["log_path"] == "stdout" {
			exclusion.Name, stream = ">"+os.DevNull, "standard output"
		}
		fate := "its " + stream + " on " + os.DevNull + ", so its reports are lost"
		if seen.stderr != os.DevNull {
			if slices.Contains([]string{"", "tee", "cat", "ts"}, seen.filter) {
				continue
			}
			exclusion.Name, fate = "| "+seen.filter, "its "+stream+" piped to "+seen.filter+", which may drop its reports"
		}
		who := strings.Join(append([]string{exclusion.Path}, seen.args[min(1, len(seen.args)):]...), " ")
		const longestCommand = 200
		who = fmt.Sprintf("the process `%s` ran", printable.Truncate(who, longestCommand))
		// No script has a redirection that the user could look for.
		if seen.startedByTest {
			exclusion.Kind, exclusion.Name = triage.ExcludedChild, filepath.Base(proc.path)
			who = strings.TrimSuffix(who, "ran") + "was started by a test"
		}
		exclusion.Concern = fmt.Sprintf("%s %s", who, lostOptions(seen, fate))
		if !slices.ContainsFunc(found, func(e triage.Exclusion) bool { return e.Name == exclusion.Name && e.Path == exclusion.Path }) {
			found = append(found, exclusion)
		}
	}
	return found
}

func lostOptions(seen *sighting, fate string) string {
	switch {
	case seen.options == "":
		return "with no " + variable + " and " + fate + ": pass that variable on to it"
	case seen.parsed["log_path"] != "":
		return "with " + fate + ": take log_path out of its " + variable
	}
	return "with " + variable + " replaced and " + fate + ": set that variable before 'racedesk run', or have the script add to it with `" +
		variable + `="$` + variable + ` "` + printable.ShellWord(seen.options) + "`"
}
