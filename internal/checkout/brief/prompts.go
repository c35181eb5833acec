package brief

import (
	"embed"
	"path"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

//go:embed prompts/*.md
var prompts embed.FS

// prompt returns one of the fixed texts of a brief.
func prompt(name string) string {
	text, _ := prompts.ReadFile("prompts/" + name + ".md")
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r", ""))
}

func rulesFor(file string) string {
	switch {
	case syntax.LanguageOf(file) == syntax.Go:
		return prompt("rules-go")
	case syntax.LanguageOf(file) == syntax.Rust:
		return prompt("rules-rust")
	case path.Ext(file) == ".py":
		return prompt("rules-python")
	case sources.IsScript(file):
		return prompt("rules-java")
	}
	return prompt("rules-cpp")
}

func invariantOf(kind parsers.Kind) string {
	switch kind {
	case parsers.LockOrderInversion, parsers.Deadlock, parsers.Hang:
		return "Every thread finishes: no set of threads waits for each other for ever."
	case parsers.UseAfterFree:
		return "Every use of an object happens before it is freed."
	case parsers.ThreadLeak, parsers.Leak:
		return "Whatever is started or allocated is joined or freed, in every schedule."
	case parsers.MutexMisuse:
		return "A mutex is unlocked only by its holder, and is not destroyed or used while that would be invalid."
	case parsers.SignalMisuse:
		return "A signal handler calls only what is safe in one, and leaves errno as it was."
	case parsers.Invariant, parsers.ModelAssertion:
		return "What the test checks holds in every schedule."
	}
	return "Of any two accesses to the shared state, one happens before the other, unless both read or both are atomic."
}

func form(repaired, document bool) string {
	parts := []string{prompt("hazards"), prompt("form")}
	if repaired {
		parts = append(parts, prompt("form-after"))
	}
	if document {
		parts = append(parts, prompt("form-document"))
	}
	return strings.Join(parts, "\n\n") + "\n"
}

// Document gives the brief of a design document.
func Document(name, text string) string {
	lines := strings.Split(strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), "\n")
	return printable.Text(strings.Join([]string{
		diagnosis.DocumentTitle, prompt("opening-document"), "## The document",
		diagnosis.Excerpt{File: name, First: 1, Lines: lines}.Markdown("") + "\n" + form(false, true),
	}, "\n\n"))
}
