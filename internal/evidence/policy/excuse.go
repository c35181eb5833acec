package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// excuse is an entry under exclusions or waivers. It applies where all that it names matches.
type excuse struct {
	kind, path, name string
	reason           string
	added            bool
	expression       *lazyregexp.Regexp
}

func (e excuse) same(other excuse) bool {
	return e.kind == other.kind && e.path == other.path && e.name == other.name && e.reason == other.reason
}

func markAdded(head, base []excuse) []excuse {
	marked := slices.Clone(head)
	for i := range marked {
		marked[i].added = !slices.ContainsFunc(base, marked[i].same)
	}
	return marked
}

// Explain gives each exclusion the reason that the policy holds for it, unless it has one or no reason will do.
func (f *File) Explain(exclusions []triage.Exclusion) {
	for i := range exclusions {
		exclusion := &exclusions[i]
		if exclusion.Reason == "" && exclusion.Excusable() {
			found := find(f.exclusions, string(exclusion.Kind), exclusion.Path, exclusion.Name)
			exclusion.Reason, exclusion.ReasonAdded = found.reason, found.added
		}
	}
}

// Waive gives each gap the waiver that the policy holds for it.
func (f *File) Waive(gaps []triage.Gap) {
	for i := range gaps {
		found := find(f.waivers, "", gaps[i].Path, gaps[i].Function)
		gaps[i].Waiver, gaps[i].WaiverAdded = found.reason, found.added
	}
}

// find prefers an excuse that the base already had, so that only what a change needs is flagged.
func find(excuses []excuse, kind, path, name string) excuse {
	var found excuse
	name = receiver.Replace(name)
	for _, e := range excuses {
		if !e.applies(kind, path, name) {
			continue
		}
		if !e.added {
			return e
		}
		if found.reason == "" {
			found = e
		}
	}
	return found
}

func (e excuse) applies(kind, path, name string) bool {
	return (e.kind == "" || e.kind == kind) &&
		(e.path == "" || path != "" && triage.MatchPath(e.path, path)) &&
		(e.name == "" || e.expression.MatchString(name))
}

// receiver drops the star of a Go pointer receiver, which is no wildcard and may be left out.
var receiver = strings.NewReplacer("(*", "", ").", ".")

// nameExpression matches a whole name, or its end after a package, type or namespace. A star stands
// for any text, and a test stands for its subtests.
func nameExpression(pattern string) *lazyregexp.Regexp {
	literal := regexp.QuoteMeta(receiver.Replace(strings.ToValidUTF8(pattern, "\ufffd")))
	return lazyregexp.New(`(^|[. ]|::)` + strings.ReplaceAll(literal, `\*`, ".*") + `($|/)`)
}
