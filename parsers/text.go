package parsers

import (
	"bytes"
	"regexp"
	"strings"
)

// interner shares the strings of frames, which repeat from one report to the next.
type interner map[string]string

const (
	maxInterned       = 8192
	maxInternedLength = 512
)

func (names *interner) of(text []byte) string {
	if name, ok := (*names)[string(text)]; ok {
		return name
	}
	name := strings.ToValidUTF8(string(text), "\ufffd")
	if *names == nil || len(*names) == maxInterned {
		*names = interner{}
	}
	if len(name) <= maxInternedLength {
		(*names)[name] = name
	}
	return name
}

// maxMessage bounds a name or message that is taken from a line of any length.
const maxMessage = 500

func message(text []byte) string {
	text = bytes.TrimSpace(text)
	if len(text) > maxMessage {
		return strings.ToValidUTF8(string(text[:maxMessage]), "") + "…"
	}
	return strings.ToValidUTF8(string(text), "\ufffd")
}

func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordRune(r rune) bool { return isLetter(r) || r < 0x80 && isDigit(byte(r)) }

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func skipBlanks(text []byte) int {
	i := 0
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	return i
}

// firstField returns the first word of text, and what follows it, both without leading blanks.
func firstField(text []byte) (field, rest []byte) {
	text = text[skipBlanks(text):]
	end := 0
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return text[:end], text[end+skipBlanks(text[end:]):]
}

// maxDigits keeps a number from overflowing.
const maxDigits = 9

// leadingNumber reads the integer that text starts with, and returns its length: 0 if there is none.
func leadingNumber(text []byte) (number, length int) {
	for length < len(text) && isDigit(text[length]) {
		if length < maxDigits {
			number = number*10 + int(text[length]-'0')
		}
		length++
	}
	return number, length
}

func number(digits []byte) int {
	value, _ := leadingNumber(digits)
	return value
}

// cutNumber splits "text:12" into "text" and 12.
func cutNumber(text []byte) (before []byte, value int, ok bool) {
	start := len(text)
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	if start == len(text) || start == 0 || text[start-1] != ':' {
		return text, 0, false
	}
	return text[:start-1], number(text[start:]), true
}

// cutPosition splits "FILE:LINE:COLUMN", where the numbers may be absent.
func cutPosition(text []byte) (file []byte, line, column int) {
	file, line, _ = cutNumber(text)
	if shorter, value, ok := cutNumber(file); ok {
		return shorter, value, line
	}
	return file, line, 0
}

var testLogLead = regexp.MustCompile(`_test\.go:\d+: `)

// isTestLog reports whether before shows that a Go test is logging the text after it.
func isTestLog(before []byte) bool {
	return bytes.Contains(before, []byte("_test.go:")) && testLogLead.Match(before)
}

// isIndented reports whether the text after before continues a message, as go test lays those out.
func isIndented(before []byte) bool {
	return bytes.HasSuffix(before, []byte("    ")) || bytes.HasSuffix(before, []byte("\t"))
}

var sentenceEnd = regexp.MustCompile("(?:[a-z]{2,} [a-z]{2,}:? |[\"'`])$")

// isProse reports whether before reads as a sentence or a quotation, and not as a prefix.
func isProse(before []byte) bool {
	return len(before) > 0 && (isTestLog(before) || sentenceEnd.Match(before[max(0, len(before)-maxMessage):]))
}
