package unwrap

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// field is a member of a JSON object whose value is a string or a number, both still escaped.
// These are read by hand because encoding/json is ten times too slow for a large go test -json log.
type field struct{ key, value []byte }

// jsonStart returns where the JSON of a line starts, after any prefix, or -1. The line's first
// quotation mark is at quote.
func jsonStart(line []byte, quote int) int {
	switch last := line[len(line)-1]; {
	case last == '}' || last == ']':
		if start := bytes.Index(line, []byte(`{"`)); start >= 0 {
			return start
		}
		return bytes.Index(line, []byte(`{ "`))
	case (last == '"' || last == ',') && len(TrimEnd(line[:quote])) == 0 && bytes.Contains(line, []byte(`": "`)):
		// One member of an indented document.
		return 0
	}
	return -1
}

// appendLogfmt reads `level=info msg="text"`. It returns where that starts, or -1 for another line.
func appendLogfmt(fields []field, line []byte) (_ []field, start int) {
	if !bytes.Contains(line, []byte(`msg="`)) && !bytes.Contains(line, []byte(`message="`)) {
		return fields, -1
	}
	start = -1
	for at := 0; at < len(line); at++ {
		word, _, _ := bytes.Cut(line[at:], []byte(" "))
		key, value, isField := bytes.Cut(word, []byte("="))
		end := at + len(word)
		if opening := at + len(key) + len(`="`); isField && bytes.HasPrefix(value, []byte(`"`)) {
			if end = stringEnd(line, opening); end < 0 {
				return fields, -1
			}
			value = line[opening:end]
		}
		if isField && len(key) > 0 {
			if fields = append(fields, field{key, value}); start < 0 {
				start = at
			}
		}
		at = end
	}
	return fields, start
}

// appendMembers appends the members of object, at any depth. It returns false if a string does not end.
func appendMembers(fields []field, object []byte) ([]field, bool) {
	var key []byte
	for i := 0; i < len(object); i++ {
		switch b := object[i]; {
		case b == '"':
			end := stringEnd(object, i+1)
			if end < 0 {
				return fields, false
			}
			text := object[i+1 : end]
			for i = end; i+1 < len(object) && object[i+1] == ' '; {
				i++
			}
			if i+1 < len(object) && object[i+1] == ':' {
				key = text
			} else {
				fields = append(fields, field{key, text})
			}
		case '0' <= b && b <= '9':
			start := i
			for i+1 < len(object) && '.' <= object[i+1] && object[i+1] <= '9' {
				i++
			}
			fields = append(fields, field{key, object[start : i+1]})
		}
	}
	return fields, true
}

// stringEnd returns the position of the quote that closes a string, or -1.
func stringEnd(text []byte, start int) int {
	for at := start; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1
		}
		at += quote
		backslashes := 0
		for at-backslashes > start && text[at-backslashes-1] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// AppendUnescaped appends text with the backslash escapes of JSON undone.
func AppendUnescaped(to, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			return append(to, text...)
		}
		to, text = append(to, text[:at]...), text[at:]
		if r, ok := codeUnit(text); ok {
			text = text[unitLength:]
			if low, ok := codeUnit(text); ok && utf16.IsSurrogate(r) {
				r, text = utf16.DecodeRune(r, low), text[unitLength:]
			}
			to = utf8.AppendRune(to, r)
			continue
		}
		b := text[1]
		if named := bytes.IndexByte([]byte("nrtbf"), b); named >= 0 {
			b = "\n\r\t\b\f"[named]
		}
		to, text = append(to, b), text[2:]
	}
}

const unitLength = len(`\u0000`)

func codeUnit(text []byte) (rune, bool) {
	if len(text) < unitLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:unitLength]), 16, 16)
	return rune(unit), err == nil
}
