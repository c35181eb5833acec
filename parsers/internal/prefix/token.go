// Package prefix recognises the text that a CI system puts before each line, knowing no system by
// name. A prefix is a row of tokens: some are timestamps, and others identify the stream.
package prefix

import (
	"bytes"
	"strings"
)

// nextToken skips blanks from position i, and returns the bounds of the word, number or single
// mark that follows. A time or a date is one token. At the end of text, start equals end.
func nextToken(text []byte, i int) (start, end int) {
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	if i == len(text) {
		return i, i
	}
	if !isAlphanumeric(text[i]) {
		return i, i + 1
	}
	if isUUID(text[i:]) {
		return i, i + uuidLength
	}
	numeric := isDigit(text[i])
	for end = i + 1; end < len(text); end++ {
		if isAlphanumeric(text[end]) {
			continue
		}
		joins := numeric && end+1 < len(text) && isDigit(text[end+1]) && strings.IndexByte(".:,/-+", text[end]) >= 0
		if numeric && bytes.HasPrefix(text[end:], []byte("µ")) {
			end++
		} else if !joins {
			break
		}
	}
	return i, end
}

const uuidLength = 36

func isUUID(text []byte) bool {
	return len(text) >= uuidLength && text[8] == '-' && text[13] == '-' && isHex(text[:uuidLength])
}

// isSerial reports whether a word is a number or an id. It may number the streams, or the lines.
func isSerial(word []byte) bool {
	return bytes.ContainsAny(word, "0123456789") || len(word) >= minHexID && isHex(word)
}

const minHexID = 6

func isHex(word []byte) bool { return len(bytes.TrimLeft(word, "0123456789abcdefABCDEF-")) == 0 }

// isVolatile reports whether a word changes within one stream: a time, a duration or a log level.
func isVolatile(word []byte) bool {
	if !isDigit(word[0]) {
		return isLevelOrDateName(word)
	}
	unit := bytes.TrimLeft(word, "0123456789")
	if len(unit) == 0 {
		return len(word) >= epochDigits
	}
	// A step's number may end in a letter for standard output or error.
	if len(word) == len("01O") && (string(unit) == "O" || string(unit) == "E") {
		return true
	}
	if len(bytes.TrimLeft(unit, "0123456789.hmsunµ")) == 0 && !isDigit(unit[len(unit)-1]) {
		return true
	}
	count := func(mark string) int { return bytes.Count(unit, []byte(mark)) }
	return count(":") > 0 || count(".") == 1 || count("-") == 2 || count("/") == 2
}

// epochDigits is longer than a process id, and no longer than a Unix time.
const epochDigits = 9

var levelsAndDateNames = func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`trace debug info notice warn warning error fatal dbg inf wrn err out stdout stderr
		jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm`) {
		names[name], names[strings.ToUpper(name)], names[strings.ToUpper(name[:1])+name[1:]] = true, true, true
	}
	for letter := range strings.FieldsSeq("D I W E F P") {
		names[letter] = true
	}
	return names
}()

func isLevelOrDateName(word []byte) bool { return levelsAndDateNames[string(word)] }

func isBlank(b byte) bool { return b <= ' ' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isAlphanumeric(b byte) bool { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' }
