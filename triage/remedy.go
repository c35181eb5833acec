package triage

import (
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
)

// InitCommand is how a remedy names the command that carries it out. In a remedy, what stands between
// backticks is to be pasted, and a word in capitals there is for the reader to fill in.
const InitCommand = "`racedesk init`"

// Entry is the entry under exclusions that explains the exclusion. reason is YAML.
func (e Exclusion) Entry(reason string) string {
	name := e.Name
	if name == e.Path && entryPath(e.Path) != "" {
		name = ""
	}
	return entry("kind", string(e.Kind), "path", entryPath(e.Path), "name", name) + reason + "}"
}

// Entry is the entry under waivers that lifts the gap. reason is YAML.
func (g Gap) Entry(reason string) string {
	return entry("path", entryPath(g.Path), "function", g.Function) + reason + "}"
}

var patternSigns = strings.NewReplacer("[", "[[]", "{", "[{]", "}", "[}]", "*", "[*]", "?", "[?]")

// entryPath gives the pattern for one file of the repository, and "" for any other.
func entryPath(path string) string {
	if !filepath.IsLocal(path) {
		return ""
	}
	return patternSigns.Replace(path)
}

func entry(pairs ...string) string {
	text := "{"
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			text += pairs[i] + ": " + printable.YAMLWord(pairs[i+1]) + ", "
		}
	}
	return text + "reason: "
}
