package loom

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// code is the source of a test binary and of the workspace's libraries that it uses. Nothing prints
// the bounds that a test gives its Builder, so they are read here.
type code struct {
	files []*rustFile
	// complete is false when some source could not be read.
	complete bool
	byName   map[string][]function
	reached  map[string][]function
	shown    func(path string) string
}

func newCode(shown func(string) string) *code {
	return &code{byName: map[string][]function{}, reached: map[string][]function{}, shown: shown}
}

func (c *code) add(file *rustFile) {
	c.files = append(c.files, file)
	for _, f := range file.functions {
		c.byName[f.name] = append(c.byName[f.name], f)
	}
}

// sourceCache parses each file once, however many binaries it is in.
type sourceCache map[string]*rustFile

func (cache sourceCache) read(s *suite, shown func(string) string) *code {
	paths := sourcesIn(strings.TrimSuffix(s.path, ".exe") + ".d")
	c := newCode(shown)
	c.complete = len(paths) > 0
	for _, library := range localLibraries(s) {
		paths = append(paths, sourcesIn(newestLoomBuild(filepath.Dir(s.path), library))...)
	}
	for _, path := range sortedSet(paths) {
		if path = probe.From(s.workspace, path); cache[path] == nil {
			source, err := os.ReadFile(path)
			if err != nil {
				c.complete = false
				continue
			}
			cache[path] = parseRust(path, source)
		}
		c.add(cache[path])
	}
	return c
}

// sourcesIn reads the compiler's list of a unit's sources, in which each has a line of its own.
func sourcesIn(depInfo string) []string {
	text, _ := os.ReadFile(depInfo)
	var paths []string
	for line := range strings.Lines(string(text)) {
		if path, ok := strings.CutSuffix(strings.TrimSpace(line), ".rs:"); ok {
			paths = append(paths, strings.ReplaceAll(path, `\ `, " ")+".rs")
		}
	}
	return paths
}

// localLibraries names the suite's package and the path dependencies that it leads to.
func localLibraries(s *suite) []string {
	crates, names := lockedCrates(s.workspace), []string{s.pkg}
	for i := 0; i < len(names); i++ {
		for _, crate := range crates {
			if crate.Name != names[i] {
				continue
			}
			for _, name := range crate.Dependencies {
				local := slices.ContainsFunc(crates, func(other lockedCrate) bool { return other.Name == name && other.Source == "" })
				if local && name != "loom" && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func newestLoomBuild(deps, library string) (depInfo string) {
	var newest time.Time
	entries, _ := os.ReadDir(deps)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), strings.ReplaceAll(library, "-", "_")+"-") || filepath.Ext(entry.Name()) != ".d" {
			continue
		}
		path := filepath.Join(deps, entry.Name())
		build, _ := binaries.ReadCargoBuild(path)
		if info, err := entry.Info(); err == nil && build.CfgLoom && strings.HasPrefix(build.Unit, "lib-") && info.ModTime().After(newest) {
			newest, depInfo = info.ModTime(), path
		}
	}
	return depInfo
}

var mention = lazyregexp.New(`\bloom::[\w:]+|\w+`)

// reach lists the functions that a test may call, going by names alone, and so too many rather
// than too few. A test that a macro made may call any that is not itself a test.
func (c *code) reach(test string) []function {
	if known, ok := c.reached[test]; ok {
		return known
	}
	name := test[strings.LastIndex(test, ":")+1:]
	found := slices.DeleteFunc(slices.Clone(c.byName[name]), func(f function) bool { return !f.isTest })
	if len(found) == 0 {
		for _, file := range c.files {
			found = append(found, slices.DeleteFunc(slices.Clone(file.functions), func(f function) bool { return f.isTest && test != "" })...)
		}
	} else {
		visited := map[string]bool{}
		for i := 0; i < len(found); i++ {
			for _, word := range mention.FindAllString(found[i].file.bare[found[i].start:found[i].end], -1) {
				if !visited[word] {
					visited[word] = true
					found = append(found, slices.DeleteFunc(slices.Clone(c.byName[word]), func(f function) bool { return f.isTest })...)
				}
			}
		}
	}
	c.reached[test] = found
	return found
}

// each passes on the groups and the place of every match in the functions that a test may call.
func (c *code) each(test string, pattern *lazyregexp.Regexp, visit func(groups []string, place string)) {
	for _, f := range c.reach(test) {
		body := f.file.text[f.start:f.end]
		for _, at := range pattern.FindAllStringIndex(body, -1) {
			if offset := f.start + at[0]; f.file.bare[offset] != ' ' {
				visit(pattern.FindStringSubmatch(body[at[0]:at[1]]), fmt.Sprintf("%s:%d", c.shown(f.file.path), f.file.line(offset)))
			}
		}
	}
}

var (
	checkCall     = lazyregexp.New(`\.\s*check\s*\(|Builder::check\b`)
	fieldSet      = lazyregexp.New(`\.\s*(preemption_bound|max_\w+)\s*(?:=([^=][^;]*)|\.\s*(?:replace|insert|get_or_insert\w*)\b)`)
	variableSet   = lazyregexp.New(`set_var\(\s*"(LOOM_MAX_\w+)"\s*,([^;)]*)`)
	checkpointSet = lazyregexp.New(`\.\s*checkpoint_file\s*(\(|=\s*[^=N\s])`)
	pruningCall   = lazyregexp.New(`\b(stop_exploring|skip_branch)\s*\(|\.\s*(expect_explicit_explore)\s*=\s*[^=f\s]`)
	literalValue  = lazyregexp.New(`^(?:Some\()?(?:[\w:]*Duration::from_secs\()?"?([\d_]+)(?:usize|u64)?"?\)*$`)
)

func (c *code) mayUseBuilder(test string) bool {
	uses := !c.complete
	c.each(test, checkCall, func([]string, string) { uses = true })
	return uses
}

func (c *code) boundsOf(test string) []bound {
	var bounds []bound
	add := func(groups []string, place string) {
		value := strings.Join(strings.Fields(groups[2]), "")
		at := slices.IndexFunc(boundKinds, func(kind *boundKind) bool { return kind.field == groups[1] || kind.variable == groups[1] })
		if at < 0 || value == "None" {
			return
		}
		limit := bound{kind: boundKinds[at], origin: groups[1] + " at " + place, inCode: true}
		if match := literalValue.FindStringSubmatch(value); match != nil {
			if number, err := strconv.Atoi(strings.ReplaceAll(match[1], "_", "")); err == nil {
				limit.value = &number
			}
		}
		bounds = append(bounds, limit)
	}
	if c.mayUseBuilder(test) {
		c.each(test, fieldSet, add)
	}
	c.each(test, variableSet, add)
	return bounds
}

// checkpointOf returns where the test gives its Builder a checkpoint file, if it does.
func (c *code) checkpointOf(test string) (place string) {
	if c.mayUseBuilder(test) {
		c.each(test, checkpointSet, func(_ []string, at string) { place = at })
	}
	return place
}
