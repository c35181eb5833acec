package owners

import (
	"slices"
	"strings"

	"github.com/hmarr/codeowners"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const (
	// plainChars stand for themselves in a pattern, and syntaxChars do not. The codeowners package takes no others.
	plainChars  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.@_+-()"
	syntaxChars = `*?/\`
)

// matches reports whether a CODEOWNERS pattern covers a path. A file may hold 100,000 patterns,
// so each is compiled only for a path that holds all of its literal text.
func matches(pattern, path string) bool {
	// A lone slash names no file, and makes the package panic.
	if pattern == "/" || !holdsLiterals(path, pattern) {
		return false
	}
	swap := swapUnsupported(pattern)
	rules, err := codeowners.ParseFile(strings.NewReader(strings.Map(swap, withoutExtraStars(pattern))))
	if err != nil {
		return false
	}
	rule, err := rules.Match(strings.Map(swap, path))
	return err == nil && rule != nil
}

func holdsLiterals(path, pattern string) bool {
	for literal := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' || r == '/' || r == '\\' }) {
		_, rest, found := strings.Cut(path, literal)
		if path = rest; !found {
			return false
		}
	}
	return true
}

var extraStars = lazyregexp.New(`\*{3,}`)

// withoutExtraStars rewrites "***" and "**/**", which git takes and the package matches with nothing.
func withoutExtraStars(pattern string) string {
	if strings.HasSuffix("/"+pattern, "/**/") {
		pattern += "**"
	}
	segments := strings.Split(extraStars.ReplaceAllString(pattern, "*"), "/")
	return strings.Join(slices.CompactFunc(segments, func(a, b string) bool { return a == "**" && b == "**" }), "/")
}

// swapUnsupported exchanges each character of a pattern that the package rejects, such as "é" or "[",
// with a plain one that the pattern lacks. The same exchange in a path leaves the match as it was.
func swapUnsupported(pattern string) func(rune) rune {
	swapped, spare := map[rune]rune{}, plainChars
	for _, r := range pattern {
		if _, done := swapped[r]; done || strings.ContainsRune(plainChars+syntaxChars, r) {
			continue
		}
		if spare = strings.TrimLeft(spare, pattern); spare == "" {
			break
		}
		swapped[r], swapped[rune(spare[0])], spare = rune(spare[0]), r, spare[1:]
	}
	return func(r rune) rune {
		if other, ok := swapped[r]; ok {
			return other
		}
		return r
	}
}
