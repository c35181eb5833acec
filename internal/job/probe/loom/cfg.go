package loom

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// truth is ordered so that all() is the least of its parts, and any() the greatest.
type truth int

const (
	no truth = iota - 1
	maybe
	yes
)

var cfgToken = lazyregexp.New(`\w+\s*=\s*"[^"]*"|\w+|[()]`)

// evaluateCfg works out a condition such as cfg(all(test, not(loom))). A fact is a name, or
// name=value with no spaces or quotes.
func evaluateCfg(condition string, fact func(string) truth) truth {
	tokens := cfgToken.FindAllString(condition, -1)
	var next func() truth
	next = func() truth {
		name := tokens[0]
		if tokens = tokens[1:]; len(tokens) == 0 || tokens[0] != "(" {
			return fact(strings.NewReplacer(" ", "", `"`, "").Replace(name))
		}
		least, greatest := yes, no
		for tokens = tokens[1:]; len(tokens) > 0 && tokens[0] != ")"; {
			part := next()
			least, greatest = min(least, part), max(greatest, part)
		}
		tokens = tokens[min(1, len(tokens)):]
		switch name {
		case "any":
			return greatest
		case "not":
			return -least
		}
		return least
	}
	if len(tokens) == 0 {
		return maybe
	}
	return next()
}

// underLoom knows only what holds in every Loom test build.
func underLoom(fact string) truth {
	if fact == "loom" || fact == "test" {
		return yes
	}
	return maybe
}
