package triage

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/suppressions"
)

// Sentence is racedesk's own words, with names from the source between backticks. It can be shown
// as plain text. For Markdown or HTML, go through its Parts.
type Sentence string

// Parts yields each stretch of a sentence, and whether it is a name from the source.
func (s Sentence) Parts() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for i, part := range strings.Split(string(s), "`") {
			if part != "" && !yield(part, i%2 == 1) {
				return
			}
		}
	}
}

// Account is a conflict's explanation in words. All of it is empty where the source said nothing.
type Account struct {
	// Headline says what raced and under which locks. It is a clause, with no capital and no full stop.
	Headline Sentence
	// Details are whole sentences: what the change did, the odd one out, and the shape with its repair.
	Details []Sentence
}

// Sentences gives the headline and the details, as whole sentences.
func (a Account) Sentences() []Sentence {
	if a.Headline == "" {
		return a.Details
	}
	text := string(a.Headline)
	return slices.Concat([]Sentence{Sentence(strings.ToUpper(text[:1]) + text[1:] + ".")}, a.Details)
}

// String gives all of it as one paragraph of plain text.
func (a Account) String() string {
	var text strings.Builder
	for _, sentence := range a.Sentences() {
		text.WriteString(" " + string(sentence))
	}
	return strings.TrimPrefix(text.String(), " ")
}

// A record may come from anywhere, so its lists are cut as well as its names.
const (
	maxNamedLocks     = 3
	maxNamedEdits     = 3
	maxNamedVariables = 3
)

// AccountOf words what the source says about a conflict.
func AccountOf(conflict parsers.Conflict) Account {
	facts := *cmp.Or(conflict.Explanation, &parsers.Explanation{})
	details := editSentences(facts.Edits)
	// Of two accesses, the headline has said it all.
	if facts.Guard != nil && facts.Guard.Total > 2 {
		details = append(details, oddOneOut(conflict, *facts.Guard))
	}
	if shape, known := shapes[facts.Shape]; known {
		repair := shape.repair
		if conflict.Detector != parsers.GoRace {
			repair = cmp.Or(shape.nativeRepair, repair)
		}
		if facts.Shape == parsers.MissingLock && (facts.Container != "" || slices.ContainsFunc(conflict.Accesses, isInLibrary)) {
			// No map, slice or library's object can be atomic, and an atomic pointer guards nothing behind it.
			repair, _, _ = strings.Cut(repair, ",")
		}
		details = append(details, Sentence(shape.name+": "+repair+"."))
	}
	return Account{Headline: headline(conflict, facts), Details: details}
}

func isInLibrary(access parsers.Access) bool {
	if len(access.Stack) == 0 || access.Atomic || frames.GoPackage(access.Stack[0]) == "sync/atomic" {
		return false
	}
	return frames.IsRuntime(access.Stack[0]) || frames.IsDependency(access.Stack[0])
}

// Account is that of the finding's conflict, and names what else raced under its fingerprint.
func (f Finding) Account() Account {
	account := AccountOf(f.Conflict)
	var names []string
	for _, other := range f.Others {
		if name := suppressions.VariableOf(other); name != "" {
			names = append(names, quoted(name))
		}
	}
	if len(names) > maxNamedVariables {
		names = append(names[:maxNamedVariables], "others")
	}
	if len(names) > 0 {
		account.Details = append(account.Details, Sentence("The same code also races on "+strings.Join(names, " and ")+"."))
	}
	return account
}

func quoted(name string) string {
	return "`" + printable.Truncate(printable.Line(strings.ReplaceAll(name, "`", "'")), maxTitleName) + "`"
}

func headline(conflict parsers.Conflict, facts parsers.Explanation) Sentence {
	accesses := conflict.Accesses[:min(len(conflict.Accesses), 2)]
	if conflict.Variable == "" && !slices.ContainsFunc(accesses, func(a parsers.Access) bool { return len(a.Locks) > 0 }) {
		return ""
	}
	var verbs, locks []string
	for _, access := range accesses {
		verb := accessVerb(conflict, access, facts)
		verbs, locks = append(verbs, verb), append(locks, LockPhrase(access))
	}
	subject := subjectOf(conflict.Variable, facts)
	if facts.Shape == parsers.DifferentLocks && len(accesses) == 2 && locks[0] == locks[1] && len(accesses[0].Locks) == 1 {
		locks[0] = "under two different locks, each spelled " + quoted(accesses[0].Locks[0])
		locks[1] = locks[0]
	}
	switch {
	case len(accesses) == 0:
		return Sentence(subject + " is used with nothing to order its accesses")
	case len(accesses) == 1:
		return Sentence(subject + " is " + joinKnown(" ", verbs[0], locks[0]))
	case locks[0] == locks[1] && verbs[0] == verbs[1]:
		return Sentence(subject + " is " + joinKnown(" ", verbs[0], "twice", locks[0]))
	case locks[0] == locks[1]:
		return Sentence(subject + " is " + joinKnown(" ", verbs[0], "and", verbs[1], locks[0]))
	}
	return Sentence(subject + " is " + joinKnown(" ", verbs[0], locks[0]) + ", and " + joinKnown(" ", verbs[1], locks[1]))
}

func subjectOf(variable string, facts parsers.Explanation) string {
	if variable == "" {
		return "the memory"
	}
	scope := map[parsers.VariableScope]string{parsers.Global: "global", parsers.Captured: "captured"}[facts.Scope]
	noun := map[parsers.Container]string{parsers.Map: "map", parsers.Slice: "slice", parsers.Channel: "channel"}[facts.Container]
	if facts.Scope == parsers.Captured {
		noun = cmp.Or(noun, "variable")
	}
	subject := joinKnown(" ", prefixed("the ", joinKnown(" ", scope, noun)), quoted(variable))
	if facts.Container == parsers.Pointer {
		return "what " + subject + " points to"
	}
	return subject
}

func accessVerb(conflict parsers.Conflict, access parsers.Access, facts parsers.Explanation) string {
	verbs := map[parsers.Op]string{parsers.Read: "read", parsers.Write: "written"}
	if facts.Shape == parsers.CloseAgainstSend {
		verbs = map[parsers.Op]string{parsers.Read: "sent on", parsers.Write: "closed"}
	}
	verb := cmp.Or(verbs[access.Op], "used")
	if access.Atomic && conflict.Kind == parsers.DataRace {
		verb += " atomically"
	}
	return verb
}

// LockPhrase says which locks an access holds, as in "under `s.mu`". It is empty where that is unknown.
func LockPhrase(access parsers.Access) string {
	switch {
	case access.Locks == nil:
		return ""
	case len(access.Locks) == 0:
		return "with no lock"
	}
	var names []string
	for _, lock := range access.Locks[:min(len(access.Locks), maxNamedLocks)] {
		if slices.Contains(access.ReadLocks, lock) {
			names = append(names, "a read lock on "+quoted(lock))
		} else {
			names = append(names, quoted(lock))
		}
	}
	return "under " + strings.Join(names, " and ")
}

func oddOneOut(conflict parsers.Conflict, guard parsers.Guard) Sentence {
	verb := "hold"
	if guard.Held == 1 {
		verb = "holds"
	}
	text := fmt.Sprintf("%d of the %d accesses to %s %s %s", guard.Held, guard.Total, quoted(conflict.Variable), verb, quoted(guard.Lock))
	switch {
	case len(guard.Without) > 1:
		return Sentence(text + "; these two do not.")
	case len(guard.Without) == 0 || guard.Without[0] < 0 || guard.Without[0] >= len(conflict.Accesses):
		return Sentence(text + ".")
	}
	odd := conflict.Accesses[guard.Without[0]]
	name := cmp.Or(map[parsers.Op]string{parsers.Read: "read", parsers.Write: "write"}[odd.Op], "access")
	if site, found := AccessSite(conflict, guard.Without[0]); found {
		return Sentence(text + "; this " + name + " in " + quoted(titleName(site)) + " does not.")
	}
	return Sentence(text + "; this " + name + " does not.")
}

func editSentences(edits []parsers.Edit) (sentences []Sentence) {
	for i, edit := range edits[:min(len(edits), maxNamedEdits)] {
		place := quoted(fmt.Sprintf("%s:%d", edit.File, edit.Line))
		switch edit.Kind {
		case parsers.RemovedSync:
			if last := len(sentences) - 1; i > 0 && edits[i-1].Kind == edit.Kind && edits[i-1].Code == edit.Code {
				sentences[last] = Sentence(strings.TrimSuffix(string(sentences[last]), ".") + ", and the one at " + place + ".")
				continue
			}
			sentences = append(sentences, Sentence("This change removed the "+quoted(edit.Code)+" that was at "+place+"."))
		case parsers.AddedUnlock:
			sentences = append(sentences, Sentence("This change put the "+quoted(edit.Code)+" at "+place+" ahead of the access."))
		case parsers.AddedThread:
			sentences = append(sentences, Sentence("This change added the "+quoted(edit.Code)+" statement at "+place+"."))
		case parsers.AddedAccess:
			sentences = append(sentences, Sentence("This change added the access at "+place+"."))
		}
	}
	return sentences
}

var shapes = map[parsers.RaceShape]struct{ name, repair, nativeRepair string }{
	parsers.MissingLock:        {name: "A missing lock", repair: "hold one lock at both accesses, or make the variable atomic"},
	parsers.WriteUnderReadLock: {name: "A read lock around a write", repair: "take the write lock there"},
	parsers.DifferentLocks:     {name: "Two different locks", repair: "hold the same one at both accesses"},
	parsers.EscapesLock: {
		name: "A container that escapes its lock", repair: "hand out a copy, made under the lock with `maps.Clone` or `slices.Clone`",
		nativeRepair: "hand out a copy that is made under the lock, and no pointer or reference",
	},
	parsers.CapturedVariable: {
		name: "A captured variable", repair: "give each goroutine its own and send the result back, or wait for the goroutine before using it",
		nativeRepair: "capture it by value, or join the thread before using it",
	},
	parsers.ParallelTestGlobal: {name: "A parallel test that writes a global", repair: "pass the value in, or drop `t.Parallel` from that test"},
	parsers.UseAfterTest:       {name: "Use after the test has ended", repair: "wait for the goroutine before the test returns, as in `t.Cleanup`"},
	parsers.CloseAgainstSend:   {name: "Close against send", repair: "close the channel only once every sender has finished, or stop them through a second channel"},
	parsers.AddAgainstWait:     {name: "Add against Wait", repair: "call `Add` before starting the goroutine, and never while a `Wait` may begin"},
	parsers.CheckThenAct: {
		name: "Check-then-act", repair: "hold one lock across the check and the write, or use `sync.Once`",
		nativeRepair: "hold one lock across the check and the write, or use `std::call_once` or `pthread_once`",
	},
}

// NamedTitle is Title with the variable in it, where that is known: "data race on Stock.left: ...".
func NamedTitle(conflict parsers.Conflict) string {
	kind, title := KindName(conflict.Kind), Title(conflict)
	if conflict.Variable == "" || conflict.Kind != parsers.DataRace {
		return title
	}
	return kind + " on " + printable.Truncate(conflict.Variable, maxTitleName) + strings.TrimPrefix(title, kind)
}
