package githubsync

import (
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// actionArtifact is the action's name for an artifact: the job, percent-encoded, the attempt, and a random part.
var actionArtifact = lazyregexp.New(`^` + github.ArtifactPrefix + `([ -~]{1,200})-(\d{1,4})-[[:alnum:]]{8}$`)

// actionEscapes undoes what the action does to the characters that GitHub refuses in a name.
var actionEscapes = strings.NewReplacer("%25", "%", "%2F", "/", "%3A", ":", "%22", `"`)

// jobOf reads the job and the attempt from an artifact's name. The attempt is 0 if the action did not give that name.
func jobOf(artifact string) (job string, attempt int) {
	match := actionArtifact.FindStringSubmatch(artifact)
	if match == nil {
		return "", 0
	}
	attempt, _ = strconv.Atoi(match[2])
	return actionEscapes.Replace(match[1]), attempt
}

// isAmong reports whether an artifact's name shows it to hold one of a workflow's runs.
func isAmong(runs []triage.Run, artifact string) bool {
	job, attempt := jobOf(artifact)
	return slices.ContainsFunc(runs, func(run triage.Run) bool { return run.Job == job && max(run.Attempt, 1) == attempt })
}

func hasAttempt(runs []triage.Run, attempt int) bool {
	return slices.ContainsFunc(runs, func(run triage.Run) bool { return max(run.Attempt, 1) == attempt })
}
