package githubsync

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/printable"
)

// actionArtifact is the action's name for an artifact: the job, percent-encoded, the attempt, and a random part.
var actionArtifact = regexp.MustCompile(`^` + github.ArtifactPrefix + `([ -~]{1,200})-(\d{1,4})-[[:alnum:]]{8}$`)

// actionEscapes undoes what the action does to the characters that GitHub refuses in a name.
var actionEscapes = strings.NewReplacer("%25", "%", "%2F", "/", "%3A", ":", "%22", `"`)

// jobOf names the job and the attempt of an artifact that cannot be read, so that a rerun replaces it.
// Where its name does not tell them, it gets a job of its own: the rerun may be that of another.
func jobOf(artifact github.Artifact) (job string, attempt int) {
	match := actionArtifact.FindStringSubmatch(artifact.Name)
	if match == nil {
		return fmt.Sprintf("%.60s", printable.Line(strings.Join(strings.Fields(artifact.Name), " "))), 0
	}
	attempt, _ = strconv.Atoi(match[2])
	return actionEscapes.Replace(match[1]), attempt
}
