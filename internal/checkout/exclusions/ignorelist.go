package exclusions

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

var (
	listFlag     = lazyregexp.New(`-fsanitize-(?:ignore|black)list=\\?["']?((?:\$\([^)]*\)|[^\s"'),;>\\])+)`)
	optOutFlag   = lazyregexp.New(`-fno-sanitize=(?:[\w-]+,)*(?:thread|all)\b`)
	listFileName = lazyregexp.New(`(?i)(tsan|sanitiz).*(ignore|black|deny)[-_]?list|(^|/)ignore[-_]?list\.txt$`)
	otherTool    = lazyregexp.New(`(?i)(^|[^a-z])(a|m|ub|l|hwa)san|cfi`)
)

// buildFlags finds the compiler flags that switch instrumentation off, and the entries of ignore lists.
func (s *Scan) buildFlags() []triage.Exclusion {
	var found []triage.Exclusion
	// lists maps each ignore list to whether the change is what puts it to use.
	lists := map[string]bool{}
	for _, name := range s.tree.paths {
		if listFileName.MatchString(name) && !otherTool.MatchString(name) {
			lists[name] = false
		}
	}
	command := source{text: []byte(strings.Join(slices.Concat(s.Command, s.Env), " "))}
	for _, file := range append(slices.Clone(s.tree.buildFiles), command) {
		for number, line := range strings.Split(string(file.text), "\n") {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			if flag := optOutFlag.FindString(line); flag != "" {
				found = append(found, s.flagExclusion(triage.ExcludedByNoSanitize, file, number+1, flag))
			}
			for _, match := range listFlag.FindAllStringSubmatch(line, -1) {
				if otherTool.MatchString(path.Base(match[1])) {
					continue
				}
				flag := s.flagExclusion(triage.ExcludedByIgnoreList, file, number+1, match[0])
				named := s.tree.endingIn(match[1])
				for _, name := range named {
					lists[name] = lists[name] || flag.Concern != ""
				}
				if len(named) == 0 {
					found = append(found, flag)
				}
			}
		}
	}
	for name, newlyUsed := range lists {
		found = append(found, s.listEntries(name, newlyUsed)...)
	}
	return found
}

func (s *Scan) flagExclusion(kind triage.ExclusionKind, file source, line int, flag string) triage.Exclusion {
	exclusion := triage.Exclusion{Kind: kind, Name: flag, Path: file.path}
	if file.path != "" {
		exclusion.Line = line
	}
	if changed := s.Change.File(file.path); changed != nil && strings.Count(string(changed.Text), flag) > strings.Count(string(changed.OldText), flag) {
		exclusion.Concern = concernAdded
	}
	return exclusion
}

// endingIn finds the files that a path in a build file may mean, whatever variables it starts with.
func (t *tree) endingIn(spelled string) []string {
	for more := true; more; _, spelled, more = strings.Cut(spelled, "/") {
		var found []string
		for _, name := range t.paths {
			if name == spelled || strings.HasSuffix(name, "/"+spelled) {
				found = append(found, name)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// listEntry is a line of an ignore list, such as "fun:*Ring*".
type listEntry struct {
	line          int
	kind, pattern string
}

// parseList returns the entries of clang's special case list that keep code from ThreadSanitizer.
func parseList(list []byte) []listEntry {
	var entries []listEntry
	applies := true
	for number, line := range strings.Split(string(text.Bytes(list)), "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			applies = globMatches(strings.Trim(line, "[]"), "thread")
		}
		kind, pattern, _ := strings.Cut(line, ":")
		// An entry with "=category" serves another purpose, or turns instrumentation back on.
		if applies && (kind == "src" || kind == "mainfile" || kind == "fun") && !strings.Contains(pattern, "=") {
			entries = append(entries, listEntry{number + 1, kind, pattern})
		}
	}
	return entries
}

// globMatches reads a pattern as both the globs of clang 18 and the regular expressions before it.
func globMatches(pattern string, texts ...string) bool {
	expression := strings.NewReplacer(".*", ".*", "*", ".*", "?", ".?", "{", "(", "}", ")", ",", "|", "+", `\+`).Replace(pattern)
	compiled, err := regexp.Compile("^(" + expression + ")$")
	return err != nil || slices.ContainsFunc(texts, compiled.MatchString)
}

func (s *Scan) listEntries(name string, newlyUsed bool) []triage.Exclusion {
	text, _ := os.ReadFile(filepath.Join(s.Root, name))
	before := parseList(text)
	if changed := s.Change.File(name); changed != nil {
		before = parseList(changed.OldText)
	}
	var found []triage.Exclusion
	for _, entry := range parseList(text) {
		exclusion := triage.Exclusion{Kind: triage.ExcludedByIgnoreList, Name: entry.kind + ":" + entry.pattern, Path: name, Line: entry.line}
		switch {
		case newlyUsed || !slices.ContainsFunc(before, func(old listEntry) bool { return old.kind == entry.kind && old.pattern == entry.pattern }):
			exclusion.Concern = concernAdded
		case slices.ContainsFunc(s.changedFunctions(syntax.C), entry.covers):
			exclusion.Concern = concernCovers
		}
		found = append(found, exclusion)
	}
	return found
}

func (e listEntry) covers(function changedFunction) bool {
	if e.kind != "fun" {
		// The compiler sees the path from wherever the build runs.
		spellings := []string{"/" + function.path}
		for rest, more := function.path, true; more; _, rest, more = strings.Cut(rest, "/") {
			spellings = append(spellings, rest, "./"+rest, "../"+rest)
		}
		return globMatches(e.pattern, spellings...)
	}
	// C++ functions are matched by their mangled names, of which the parameters are not known here.
	var mangled string
	for part := range strings.SplitSeq(function.Name, "::") {
		mangled += fmt.Sprint(len(part), part)
	}
	return globMatches(e.pattern, function.Name, "_ZN"+mangled+"Ev", "_Z"+mangled+"v") || strings.Contains(e.pattern, mangled)
}
