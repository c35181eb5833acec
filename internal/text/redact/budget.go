package redact

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// These bound one list of patterns. Each is checked before the work that it stands for is done.
const (
	maxPatternBytes = 64 << 10
	// maxListed bounds the characters that parsing goes through one by one, to fold a range's case or to fill in a class.
	maxListed = 2_000_000
	// maxSteps bounds the compiled size, where x{100} has 100 steps.
	maxSteps = 20_000
)

const (
	// lastFolded is where the parser stops folding: no later character has a case.
	lastFolded = 0x1e943
	// classSize is what a class such as \pL counts towards maxListed.
	classSize = 4000
)

var (
	ignoresCase  = lazyregexp.New(`\(\?[msUi]*i`)
	wideRangeEnd = lazyregexp.New(`-(?:\\x\{([[:xdigit:]]+)|[^\x00-\x7f])`)
	unicodeClass = lazyregexp.New(`\\[pP]`)
)

// Budget checks the patterns of one list as they come. Its zero value is ready for use.
type Budget struct {
	checked              map[string]error
	bytes, listed, steps int
}

// Spent reports whether the list has passed a limit.
func (b *Budget) Spent() bool {
	return b.bytes > maxPatternBytes || b.listed > maxListed || b.steps > maxSteps
}

// Check refuses a pattern that is invalid, or that takes the list past a limit. A repeated one is free.
func (b *Budget) Check(source string) error {
	err, known := b.checked[source]
	if !known {
		if b.checked == nil {
			b.checked = map[string]error{}
		}
		err = b.charge(source)
		b.checked[source] = err
	}
	return err
}

func (b *Budget) charge(source string) error {
	if b.bytes += len(source); b.bytes > maxPatternBytes {
		return fmt.Errorf("the patterns are longer than %d KiB in all", maxPatternBytes>>10)
	}
	if b.listed += listedCharacters(source); b.listed > maxListed {
		return fmt.Errorf(`the patterns have too many classes such as \pL (at most %d), or too many wide ranges outside ASCII beside (?i): `+
			`write \S or [^…] for them, or leave out (?i)`, maxListed/classSize)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return err
	}
	if b.steps += countSteps(tree); b.steps > maxSteps {
		return fmt.Errorf("with their repeats written out the patterns have more than %d steps: write x+ or x{20,} for a long run", maxSteps)
	}
	expression, err := regexp.Compile(source)
	if err == nil && expression.MatchString("") {
		err = fmt.Errorf("%.80q also matches empty text: make it match at least one character", source)
	}
	return err
}

// listedCharacters may count too many, but never too few: it takes each range from the first character.
func listedCharacters(source string) int {
	count := classSize * len(unicodeClass.FindAllStringIndex(source, -1))
	if !ignoresCase.MatchString(source) {
		return count
	}
	for _, match := range wideRangeEnd.FindAllStringSubmatch(source, -1) {
		end, err := strconv.ParseInt(match[1], 16, 32)
		if err != nil {
			character, _ := utf8.DecodeRuneInString(match[0][1:])
			end = int64(character)
		}
		count += int(min(end, lastFolded))
	}
	return count
}

// countSteps works on the tree, because compiling writes the repeats out.
func countSteps(tree *syntax.Regexp) int {
	steps := 0
	for _, part := range tree.Sub {
		steps += countSteps(part)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpCharClass:
		// In an anchored pattern each step gets its own copy of a class.
		return 1 + len(tree.Rune)/128
	case syntax.OpConcat:
		return steps
	case syntax.OpRepeat:
		return steps*max(tree.Min, tree.Max, 1) + max(tree.Max-tree.Min, 1)
	default:
		return steps + max(len(tree.Sub), 1)
	}
}

// retained maps the source of a pattern to a function that compiles it once.
var retained sync.Map

// Retain has each pattern compiled at most once in this process, when it is first used. It is for
// stored lists that are past the limits, of which no more can come.
func Retain(patterns []string) {
	for _, source := range patterns {
		retained.LoadOrStore(source, sync.OnceValues(func() (pattern, error) { return compilePattern(source) }))
	}
}

func patternFor(source string) (pattern, error) {
	known, _ := retained.Load(source)
	if compile, ok := known.(func() (pattern, error)); ok {
		return compile()
	}
	return compilePattern(source)
}
