package loom

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	standardRoot = lazyregexp.New(`\b(std|core|alloc)\s*::`)
	pathToken    = lazyregexp.New(`^\s*(::|\w+|[{},*])`)
	// harmless names take no part in scheduling.
	harmless = lazyregexp.New(`^(Ordering|\w*Error|\w*Result|panicking|available_parallelism|ThreadId)$`)
)

// invisible lists the standard library's thread and sync types, whose operations Loom does not schedule.
func (c *code) invisible() []string {
	var found []string
	for _, file := range c.files {
		for _, at := range standardRoot.FindAllStringIndex(file.bare, -1) {
			eachPath(file.bare, at[0], nil, func(path []string, offset int) {
				if len(path) < 2 || path[1] != "sync" && path[1] != "thread" || slices.ContainsFunc(path, harmless.MatchString) {
					return
				}
				if end := slices.IndexFunc(path, isTypeName); end >= 0 {
					path = path[:end+1]
				}
				found = append(found, fmt.Sprintf("%s:%d: %s", c.shown(file.path), file.line(offset), strings.Join(path, "::")))
			})
		}
	}
	return found
}

func isTypeName(name string) bool { return name[0] >= 'A' && name[0] <= 'Z' }

// eachPath spells out a path or a use tree, such as std::{sync::{Arc, Mutex}, thread}, and returns its end.
func eachPath(text string, at int, prefix []string, visit func(path []string, offset int)) int {
	path, last := slices.Clone(prefix), at
	for wantsName := true; ; {
		match := pathToken.FindStringSubmatch(text[at:min(at+200, len(text))])
		switch {
		case match != nil && match[1] == "::":
			wantsName = true
		case match != nil && match[1] == "{" && wantsName:
			for at += len(match[0]) - 1; at < len(text) && text[at] != '}'; {
				at = eachPath(text, at+1, path, visit)
				// Skip a renaming.
				for at < len(text) && text[at] != ',' && text[at] != '}' {
					at++
				}
			}
			return min(at+1, len(text))
		case match != nil && wantsName && match[1] != "," && match[1] != "}":
			path, last, wantsName = append(path, match[1]), at+len(match[0]), false
		default:
			if len(path) > len(prefix) {
				visit(slices.DeleteFunc(path, func(name string) bool { return name == "self" }), last)
			}
			return at
		}
		at += len(match[0])
	}
}
