package redact

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

type byteSet [256]bool

const (
	digits       = "0123456789"
	letters      = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = letters + digits
	// blanks end a word. The escape character starts a colour code.
	blanks = " \t\r\n\x1b\x00"
)

var (
	digitBytes        = setOf(digits)
	letterBytes       = setOf(letters)
	alphanumericBytes = setOf(alphanumeric)
	nameBytes         = setOf(alphanumeric + "_-")
	dottedBytes       = setOf(alphanumeric + "_-.")
	base64Bytes       = setOf(alphanumeric + "+/=")
	spaceBytes        = setOf(" \t")
	wordBytes         = allBut(blanks + ">")
	// valueBytes make up a value that has no quotes around it.
	valueBytes = allBut(blanks + "\"'`")
)

func setOf(members string) (set byteSet) {
	for _, b := range []byte(members) {
		set[b] = true
	}
	return set
}

func allBut(members string) byteSet {
	set := setOf(members)
	for i := range set {
		set[i] = !set[i]
	}
	return set
}

// skip gives the offset of the first byte from i on that is not in the set.
func skip(text []byte, i int, set *byteSet) int {
	for i < len(text) && set[text[i]] {
		i++
	}
	return i
}

// skipBack gives the start of the run of the set's bytes that ends at i. It looks no further than
// lookBehind, so that a hostile line cannot take quadratic time.
func skipBack(text []byte, i int, set *byteSet) int {
	for limit := max(0, i-lookBehind); i > limit && set[text[i-1]]; {
		i--
	}
	return i
}

func all(text []byte, set *byteSet) bool { return skip(text, 0, set) == len(text) }

// at gives 0 outside the text.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

// escapeEndsAt reports whether a colour code, a \n or \t, or a %XX ends just before i. Each ends in
// a letter or digit that is no part of the next word.
func escapeEndsAt(text []byte, i int) bool {
	if at(text, i-2) == '\\' || at(text, i-3) == '%' {
		return true
	}
	code := skipBack(text, i-1, &colourBytes)
	return at(text, i-1) == 'm' && at(text, code-1) == '['
}

var colourBytes = setOf(digits + ";")

// afterColour moves the start of a word past the end of a colour code that it took in.
func afterColour(text []byte, start int) int {
	code := skipBack(text, start, &colourBytes)
	if end := skip(text, start, &colourBytes); hasSuffix(text[:code], "\x1b[") && at(text, end) == 'm' {
		return end + 1
	}
	return start
}

func startsWord(text []byte, i int) bool {
	return !alphanumericBytes[at(text, i-1)] || escapeEndsAt(text, i)
}

// inTestName reports whether text[i] is in the name of a test or subtest.
func inTestName(text []byte, i int) bool {
	word := text[afterColour(text, skipBack(text, i, &wordBytes)):i]
	word = bytes.TrimLeft(word, `"'([`)
	word = bytes.TrimPrefix(word, []byte(`name="`))
	return slices.ContainsFunc([]string{"Test", "Benchmark", "Fuzz", "Example", "test_", "tests::"},
		func(prefix string) bool { return hasPrefix(word, prefix) })
}

var fileExtensions = strings.Fields(".go .c .cc .cpp .cxx .h .hh .hpp .rs .swift .m .mm .s .o .a .so .dylib " +
	".test .exe .json .yaml .yml .toml .txt .log .html .png .jpg .service")

func isFileName(name []byte) bool { return slices.Contains(fileExtensions, path.Ext(string(name))) }

// isFileAndLine reports whether a name that ends at text[end] is the file of a "file:line".
func isFileAndLine(text []byte, start, end int) bool {
	return at(text, end) == ':' && digitBytes[at(text, end+1)] && isFileName(text[start:end])
}
