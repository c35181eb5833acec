package unsent

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// Command is the command line that sends an upload later. It spells out what the CI job's variables said.
func Command(upload client.Upload) string {
	words := []string{"racedesk", "upload", "--project", cmp.Or(upload.Project, "OWNER/REPO")}
	origin := upload.Origin
	for _, flag := range [][2]string{
		{"--commit", origin.Commit}, {"--branch", origin.Branch}, {"--pr", number(origin.PR)},
		{"--run-id", origin.RunID}, {"--attempt", number(origin.Attempt)}, {"--job", origin.Job},
	} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	for _, path := range upload.Paths {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, path)
	}
	for i, word := range words {
		words[i] = printable.ShellWord(word)
	}
	return strings.Join(words, " ")
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
