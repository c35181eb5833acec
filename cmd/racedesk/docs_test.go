package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

var (
	linkTarget   = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	codeSpan     = regexp.MustCompile("(?ms)^ *```sh$.*?^ *```|`[^`\n]+`")
	invocation   = regexp.MustCompile("(?m)(?:^ *|`|[|=(] ?|\" )racedesk ((?:\\\\\n|[^\n`#|])+)")
	otherCommand = regexp.MustCompile(` -- |\$\(`)
)

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "examples/README.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestTheManualsLinksResolveAndTheReadmeHasEveryPage(t *testing.T) {
	pages, readme := manual(t), filepath.Join(testenv.Root(), "README.md")
	listed := map[string]bool{readme: true}
	for path, page := range pages {
		for _, match := range linkTarget.FindAllStringSubmatch(page, -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || hasAnchor && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s, which is not there", path, match[1])
			}
			listed[target] = listed[target] || path == readme
		}
	}
	for path := range pages {
		if !listed[path] {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	root, seen := newRootCommand(), 0
	for path, page := range manual(t) {
		code := strings.Join(codeSpan.FindAllString(page, -1), "\n")
		for _, match := range invocation.FindAllStringSubmatch(code, -1) {
			seen++
			own := otherCommand.Split(match[1], 2)[0]
			words := strings.Fields(own)
			cmd, _, err := root.Find(words)
			if err != nil {
				t.Errorf("%s: racedesk %s: %v", path, own, err)
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range words {
				flag, _, _ := strings.Cut(word, "=")
				if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", path, cmd.CommandPath(), flag)
				}
			}
		}
	}
	if seen < 50 {
		t.Errorf("only %d commands were found in the manual", seen)
	}
}
