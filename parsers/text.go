package parsers

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// maxMessage bounds a name or message that is taken from a line of any length.
const maxMessage = 500

func message(text []byte) string {
	text = bytes.TrimSpace(text)
	if len(text) > maxMessage {
		return strings.ToValidUTF8(string(text[:maxMessage]), "") + "…"
	}
	return validText(text)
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

// indexBlank returns the length of text if it has no blank.
func indexBlank(text []byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	i := 0
	// Every test's name passes through here, so eight bytes are cleared at a time: none is below "!".
	for ; i+8 <= len(text); i += 8 {
		if word := binary.LittleEndian.Uint64(text[i:]); (word-ones*'!')&^word&tops != 0 {
			break
		}
	}
	for i < len(text) && !isBlank(text[i]) {
		i++
	}
	return i
}

// firstField returns the first word of text, and what follows it, both without leading blanks.
func firstField(text []byte) (field, rest []byte) {
	text = text[skipBlanks(text):]
	end := indexBlank(text)
	return text[:end], text[end+skipBlanks(text[end:]):]
}

// lastIndex is bytes.LastIndex without the cost of setting up its hashes, which a short line does not repay.
func lastIndex(text []byte, part string) int {
	for at := len(text) - len(part); at >= 0; at-- {
		if text[at] == part[0] && string(text[at:at+len(part)]) == part {
			return at
		}
	}
	return -1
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

var testLogLead = lazyregexp.New(`_test\.go:\d+: `)

// isTestLog reports whether before shows that a Go test is logging the text after it.
func isTestLog(before []byte) bool {
	return len(before) > len("_test.go:") && bytes.Contains(before, []byte("_test.go:")) && testLogLead.Match(before)
}

// isIndented reports whether the text after before continues a message, as go test lays those out.
func isIndented(before []byte) bool {
	return bytes.HasSuffix(before, []byte("    ")) || bytes.HasSuffix(before, []byte("\t"))
}

// isProse reports whether before reads as a sentence or a quotation, and not as a prefix.
func isProse(before []byte) bool {
	return len(before) > 0 && (isTestLog(before) || strings.IndexByte("\"'`", before[len(before)-1]) >= 0 || endsInTwoWords(before))
}

// endsInTwoWords reports whether text ends as "it was " and "it said: " do.
func endsInTwoWords(text []byte) bool {
	text, spaced := bytes.CutSuffix(text, []byte(" "))
	text, last := cutLowerWord(bytes.TrimSuffix(text, []byte(":")))
	text, parted := bytes.CutSuffix(text, []byte(" "))
	_, first := cutLowerWord(text)
	return spaced && last && parted && first
}

// cutLowerWord cuts the small letters off the end of text, and reports whether they are two or more.
func cutLowerWord(text []byte) (rest []byte, found bool) {
	end := len(text)
	for end > 0 && 'a' <= text[end-1] && text[end-1] <= 'z' {
		end--
	}
	return text[:end], len(text)-end >= 2
}
