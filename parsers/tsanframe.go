package parsers

import (
	"bytes"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// tsanFrames remembers frames by their text, since they repeat and are slow to take apart and demangle.
type tsanFrames struct {
	frames map[string]*Frame
	size   int
}

const (
	maxKnownSize   = 6 << 20
	maxKnownLength = 1024
)

func (known *tsanFrames) of(text []byte, names *arena) Frame {
	if frame := known.frames[string(text)]; frame != nil {
		return *frame
	}
	if known.frames == nil || known.size > maxKnownSize {
		*known = tsanFrames{frames: map[string]*Frame{}}
	}
	frame := parseTSanFrame(text, names)
	if size := len(text) + len(frame.Function); size <= maxKnownLength {
		known.frames[string(text)], known.size = &frame, known.size+size+lineWeight
	}
	return frame
}

// parseTSanFrame reads "FUNCTION FILE:LINE:COLUMN (MODULE+0xOFFSET) (BuildId: HEX)", from the
// right, because the function and the file may both hold spaces.
func parseTSanFrame(text []byte, names *arena) Frame {
	var frame Frame
	text = cutModule(&frame, bytes.TrimSpace(text), names)
	if at := lastIndex(text, "+0x"); at >= 0 && frame.Module == "" {
		// A remark follows the module.
		if end := bytes.Index(text[at:], []byte(") ")); end >= 0 {
			text = cutModule(&frame, text[:at+end+1], names)
		}
	}
	// The other sanitizers' layout starts with an address, and stack_trace_format can ask for it.
	if address, rest := firstField(text); bytes.HasPrefix(address, []byte("0x")) {
		text = bytes.TrimPrefix(rest, []byte("in "))
	}
	function, place := splitFunctionAndPlace(withoutRemark(text))
	var file []byte
	file, frame.Line, frame.Column = cutPosition(bytes.TrimSuffix(place, []byte(":?")))
	if bytes.HasSuffix(file, []byte(")")) {
		if m := visualStudioPlace.FindSubmatch(file); m != nil {
			file, frame.Line, frame.Column = m[1], number(m[2]), number(m[3])
		}
	}
	if frame.File = knownName(names.of(file)); frame.File == "" {
		frame.Line, frame.Column = 0, 0
	}
	printed := knownName(names.of(function))
	if frame.Function = demangled(printed); frame.Function != printed {
		frame.Symbol = printed
	}
	return frame
}

var remarkedPlace = lazyregexp.New(`([./][A-Za-z_][\w+-]*:(?:\d+|\?)(?::\d+)?)[,;]?\s`)

// withoutRemark drops what a symbolizer prints after a line number, such as "(discriminator 2)" or "[inlined]".
func withoutRemark(text []byte) []byte {
	if at := remarkedPlace.FindSubmatchIndex(text); at != nil {
		return text[:at[3]]
	}
	return text
}

var visualStudioPlace = lazyregexp.New(`^(.*\.\w+)\((\d+)(?:,(\d+))?\)$`)

// knownName turns the symbolizer's words for "unknown" into nothing.
func knownName(name string) string {
	if name == "<null>" || name == "??" || name == "-" {
		return ""
	}
	return name
}

// cutModule takes the module and the build id off the end of text.
func cutModule(frame *Frame, text []byte, names *arena) []byte {
	if at := lastIndex(text, "(BuildId: "); at >= 0 {
		text = trimBlanks(text[:at])
	}
	if !bytes.HasSuffix(text, []byte(")")) {
		return text
	}
	open := matchingOpen(text)
	if open < 0 || open > 0 && text[open-1] != ' ' {
		return text
	}
	inside := text[open+1 : len(text)-1]
	if plus := lastIndex(inside, "+0x"); plus >= 0 {
		frame.Module, frame.Offset = knownName(names.of(inside[:plus])), names.of(inside[plus+1:])
	} else if !bytes.HasPrefix(inside, []byte("<")) && !bytes.HasPrefix(inside, []byte("0x")) {
		return text
	}
	return trimBlanks(text[:open])
}

func trimBlanks(text []byte) []byte { return bytes.TrimRight(text, " \t") }

// matchingOpen returns the position of the parenthesis that the last byte of text closes, or -1.
func matchingOpen(text []byte) int {
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// takeWrappedModule reads a line that holds only the module of the frame above.
func takeWrappedModule(frame *Frame, text []byte, names *arena) bool {
	if frame.Module != "" || !bytes.HasPrefix(text, []byte("(")) {
		return false
	}
	wrapped := *frame
	if len(cutModule(&wrapped, text, names)) > 0 {
		return false
	}
	*frame = wrapped
	return true
}

var (
	pathStart = lazyregexp.New(` (?:\.{0,2}/[^ ]|[A-Za-z]:[/\\])`)
	// A relative path with spaces can be told from the function only after a C name or a C++ signature.
	relativePath = lazyregexp.New(`^(\w+|.*\)(?: const)?(?: volatile)?(?: &&?)?) ([\w.][\w. -]*/[^()<>]*:\d+)$`)
	barePlace    = lazyregexp.New(`^(?:<[a-z-]+>|\?\?|[^()<>]*(?:\.[\w+-]+|/[\w+-]+|:\d+))(?::\d+|:\?|\(\d+(?:,\d+)?\))*$`)
)

func splitFunctionAndPlace(text []byte) (function, place []byte) {
	last := bytes.LastIndexByte(text, ' ')
	switch {
	case last < 0:
		return text, nil
	case string(text[last+1:]) == "<null>":
		return trimBlanks(text[:last]), nil
	case text[last+1] == '/' && bytes.IndexByte(text[:last], '/') < 0:
		return trimBlanks(text[:last]), text[last+1:]
	}
	if at := pathStart.FindIndex(text); at != nil {
		return trimBlanks(text[:at[0]]), text[at[0]+1:]
	}
	if m := relativePath.FindSubmatch(text); m != nil && string(m[1]) != "operator" && string(m[1]) != "static" {
		return m[1], m[2]
	}
	if barePlace.Match(text[last+1:]) {
		return trimBlanks(text[:last]), text[last+1:]
	}
	return text, nil
}
