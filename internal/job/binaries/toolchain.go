package binaries

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// compilers are in order of preference: gcc's start-up files leave its name in every program.
var compilers = []struct {
	name    string
	version *lazyregexp.Regexp
}{
	{"rustc", lazyregexp.New(`rustc version (\d[\w.-]*)`)},
	{"clang", lazyregexp.New(`clang version (\d[\d.]*)`)},
	{"gcc", lazyregexp.New(`GCC: \([^)]*\) (\d[\d.]*)`)},
}

// Compiler names the compiler, as in "clang-19.1.7". It is empty when the file does not say.
func (f *File) Compiler() string {
	if f.elf == nil || f.elf.Section(".comment") == nil {
		return ""
	}
	comment, _ := f.elf.Section(".comment").Data()
	for _, compiler := range compilers {
		if match := compiler.version.FindSubmatch(comment); match != nil {
			return compiler.name + "-" + string(match[1])
		}
	}
	return ""
}

// rustHarnessText is in every binary whose command line Rust's own test harness reads.
const rustHarnessText = "RUST_TEST_NOCAPTURE"

// TestFrameworks reports whether the program runs its tests with GoogleTest or with Rust's harness.
func (f *File) TestFrameworks() (gtest, rust bool) {
	const gtestText = "GTEST_SHARD_INDEX"
	found, _ := search(f.constants(), gtestText, rustHarnessText)
	shared := slices.ContainsFunc(f.needed, func(name string) bool { return strings.Contains(name, "libgtest") })
	return found[gtestText] || shared, found[rustHarnessText]
}

// HoldsText reports whether the text is among the binary's constants.
func (f *File) HoldsText(text string) bool {
	found, _ := search(f.constants(), text)
	return found[text]
}
