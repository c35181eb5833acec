package redact

import (
	"bytes"
	"html"
	"slices"
	"sort"
	"strconv"
	"unicode/utf8"
)

// view is text with its escapes undone, and the way back to the offsets of the original.
type view struct {
	text []byte
	// marks pair an offset in text with one in the original, at the start and after each escape.
	marks []mark
}

type mark struct{ text, source int }

// decode fills the view with context, which is no part of the original, and then with source.
// unescape gives a size of 0 where the lead byte starts no escape.
func (v *view) decode(context, source []byte, lead byte, unescape func([]byte) (rune, int)) {
	v.text = append(v.text[:0], context...)
	v.marks = append(v.marks[:0], mark{text: len(context)})
	for i := 0; ; {
		next := bytes.IndexByte(source[i:], lead)
		if next < 0 {
			v.text = append(v.text, source[i:]...)
			return
		}
		v.text = append(v.text, source[i:i+next]...)
		char, size := unescape(source[i+next:])
		if size == 0 {
			char, size = rune(lead), 1
		}
		i += next + size
		if char != nothing {
			v.text = utf8.AppendRune(v.text, char)
		}
		v.marks = append(v.marks, mark{text: len(v.text), source: i})
	}
}

func (v *view) source(offset int) int {
	after := sort.Search(len(v.marks), func(i int) bool { return v.marks[i].text > offset })
	if after == 0 {
		return 0
	}
	return v.marks[after-1].source + offset - v.marks[after-1].text
}

// jsonStart gives the offset of a JSON object in the line, or of a member of an indented one, or -1.
func jsonStart(line []byte) int {
	quote := bytes.IndexByte(line, '"')
	if quote < 0 {
		return -1
	}
	before := quote
	for before > 0 && spaceBytes[line[before-1]] {
		before--
	}
	if before == 0 || line[before-1] == '{' {
		if end := stringEnd(line, quote+1); hasPrefix(line[end:], `":`) || hasPrefix(line[end:], `" :`) {
			return quote
		}
	}
	return -1
}

// stringEnd gives the offset of the quote that closes a string, or the length of the line.
func stringEnd(line []byte, start int) int {
	for i := start; i < len(line); i++ {
		switch line[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return len(line)
}

var unquotedBytes = allBut(`"`)

// findInJSON looks inside each string, so that no span can take in a quote or half an escape.
func (f *finder) findInJSON(spans []span, whole []byte, start, depth int) []span {
	line := trimNewline(whole)
	inString := depth == 0 && f.inString
	spans = f.findInText(spans, line[:start])
	var name, previous []byte
	isCode := false
	for i := start; i < len(line); inString = !inString {
		from := len(spans)
		var end int
		if inString {
			end = stringEnd(line, i)
			if hasPrefix(line[end:], `":`) && end-i < lookBehind {
				name = line[i:end]
				spans = f.findInString(spans, nil, name, depth)
			} else {
				if secret := listedSecret(line[:end], i, previous, name); secret < end {
					spans = append(spans, span{secret - i, end - i, Literal})
				}
				spans, previous = f.findInString(spans, name, line[i:end], depth), line[i:end]
			}
		} else {
			end = skip(line, i, &unquotedBytes)
			if between := line[i:end]; len(between) > len(`: [`) || slices.Contains(between, ',') {
				// A number inside an object has to stay a number.
				if name = nil; !all(between, &jsonSyntaxBytes) {
					spans, isCode = f.findInText(spans, between), true
				}
			}
		}
		shift(spans[from:], i)
		if i = end + 1; end == len(line) {
			break
		}
	}
	// A map in a program starts as an object does: "token": []byte("…").
	if isCode && (depth > 0 || !f.inJSON) {
		spans, f.name = findLiterals(spans, line, claim{}, 0)
	}
	if depth == 0 {
		f.inJSON = len(line) == len(whole)
		f.inString = f.inJSON && inString
	}
	return spans
}

// listedSecret gives where a secret starts in the string line[start:], by the strings before it, or else the
// string's end: ["--password", "…"], ["mysql", "-p…"], {"name": "DB_PASSWORD", "value": "…"}.
func listedSecret(line []byte, start int, previous, name []byte) int {
	switch value := line[start:]; {
	case name == nil && hasPrefix(value, "-"):
		if found := flagValue(line, start); found.start == start+len("-p") && found.start < found.end {
			return found.start
		}
	case name == nil && isSecretFlag(previous), bytes.EqualFold(name, []byte("value")) && classOfName(previous) != notSecret:
		if !isHarmless(value) && !readsAsPath(value) {
			return start
		}
	}
	return len(line)
}

var jsonSyntaxBytes = setOf("{}[]:, 0123456789.-+Etruefalsn")

// eventSize is where go test -json cuts a line, less the room that it leaves to keep a character whole.
const eventSize = 1024 - utf8.UTFMax

func (f *finder) findInString(spans []span, name, value []byte, depth int) []span {
	if isSecretMember(name, value) {
		return append(spans, span{0, len(value), Password})
	}
	isOutput := string(name) == "Output"
	if !isOutput && len(value) < shortestSecret && f.patterns == nil {
		return spans
	}
	if !isOutput && f.onlyBuiltIn() && isInert(value) {
		return spans
	}
	if !isOutput && bytes.IndexByte(value, '\\') < 0 {
		return f.findInLine(spans, value, depth+1)
	}
	var context []byte
	if isOutput {
		context, f.eventTail = f.eventTail, nil
	}
	view := &f.views[depth]
	view.decode(context, value, '\\', decodeJSONEscape)
	if text := view.text; isOutput && len(text) >= eventSize && text[len(text)-1] != '\n' {
		f.eventTail = bytes.Clone(text[len(text)-eventSize:])
	}
	return f.findInView(spans, view, depth)
}

func decodeJSONEscape(text []byte) (rune, int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(`nt"\/rbf`), text[1]); i >= 0 {
		return rune("\n\t\"\\/\r\b\f"[i]), 2
	}
	if text[1] == 'u' && len(text) >= 6 {
		if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}

const (
	escape = '\x1b'
	// nothing is what a colour code stands for.
	nothing rune = -1
)

// escapeSpellings are the escape character, and how %q and other quoting write it.
var escapeSpellings = []string{"\x1b", `\x1b`, `\033`, `\u001b`, `\u{1b}`}

var parameterBytes = setOf(digits + ";:")

// colourLead gives the byte that the text's colour codes start with, or 0 if it has none.
func colourLead(text []byte) byte {
	if bytes.IndexByte(text, escape) >= 0 {
		return escape
	}
	if bytes.IndexByte(text, '\\') >= 0 && slices.ContainsFunc(escapeSpellings, func(s string) bool { return bytes.Contains(text, []byte(s)) }) {
		return '\\'
	}
	return 0
}

// decodeColour also takes what comes with colours: grep and GCC erase the line, and tput resets the character set.
func decodeColour(text []byte) (rune, int) {
	for _, spelling := range escapeSpellings {
		if !hasPrefix(text, spelling) {
			continue
		}
		end := skip(text, len(spelling)+1, &parameterBytes)
		if kind := at(text, len(spelling)); (kind == '[' || kind == '(') && letterBytes[at(text, end)] {
			return nothing, end + 1
		}
	}
	return 0, 0
}

func hasEntity(line []byte) bool {
	for {
		i := bytes.IndexByte(line, '&')
		if i < 0 {
			return false
		}
		if _, size := decodeEntity(line[i:]); size > 0 {
			return true
		}
		line = line[i+1:]
	}
}

func decodeEntity(text []byte) (rune, int) {
	size := bytes.IndexByte(text[:min(len(text), len("&#x10FFFF;"))], ';') + 1
	if size == 0 {
		return 0, 0
	}
	plain := html.UnescapeString(string(text[:size]))
	if char, width := utf8.DecodeRuneInString(plain); width == len(plain) {
		return char, size
	}
	return 0, 0
}

// keepMarkup ends each of spans[from:] before the tag, or the end of an attribute, that it runs into.
func keepMarkup(spans []span, from int, line []byte) []span {
	kept := spans[:from]
	for _, found := range spans[from:] {
		text := line[found.start:found.end]
		for _, markup := range []string{"</", "]]>", "<![", `"/>`, `">`} {
			text, _, _ = bytes.Cut(text, []byte(markup))
		}
		if quote := bytes.IndexByte(text, '"'); quote >= 0 && inAttribute(line[:found.start]) {
			text = text[:quote]
		}
		if found.end = found.start + len(text); len(text) > 0 {
			kept = append(kept, found)
		}
	}
	return kept
}

func inAttribute(before []byte) bool {
	tag := bytes.LastIndexByte(before, '<')
	return tag >= 0 && bytes.Count(before[tag:], []byte(`"`))%2 == 1
}
