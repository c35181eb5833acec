package loom

import (
	"bytes"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// rustFile is source as a Loom build sees it. Both texts keep the file's offsets and lines.
type rustFile struct {
	path string
	// text lacks comments and the items that are configured out; bare lacks literals too.
	text, bare string
	functions  []function
}

// function is a function or a macro, with the offsets of its body.
type function struct {
	file       *rustFile
	name       string
	isTest     bool
	start, end int
}

var (
	lexeme       = lazyregexp.New(`//.*|/\*|\bb?r#*"|"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\\n]|\\.[^'\n]*)'`)
	cfgAttribute = lazyregexp.New(`#(!?)\[\s*cfg\s*\([^\]]*\]`)
	elseBranch   = lazyregexp.New(`^\s*else\s*\{`)
	definition   = lazyregexp.New(`(?:\bfn|\bmacro_rules!)\s+(\w+)`)
	testMark     = lazyregexp.New(`#\[(\w+::)*test\b[^{};]*$`)
)

func parseRust(path string, source []byte) *rustFile {
	text, bare := blankLexemes(source)
	for _, at := range cfgAttribute.FindAllSubmatchIndex(bare, -1) {
		start, end := at[0], itemEnd(bare, at[1])
		switch holds := evaluateCfg(string(text[at[0]:at[1]]), underLoom); {
		case holds == no && at[3] > at[2]: // an inner attribute
			end = blockEnd(bare, start)
		case holds == yes && elseBranch.Match(bare[end:min(end+80, len(bare))]): // cfg_if!
			start, end = end, itemEnd(bare, end)
		case holds != no:
			continue
		}
		blank(text[start:end])
		blank(bare[start:end])
	}
	file := &rustFile{path: path, text: string(text), bare: string(bare)}
	const attributeReach = 400
	for _, at := range definition.FindAllSubmatchIndex(bare, -1) {
		file.functions = append(file.functions, function{
			file: file, name: file.bare[at[2]:at[3]], start: at[1], end: itemEnd(bare, at[1]),
			isTest: testMark.Match(bare[max(at[0]-attributeReach, 0):at[0]]),
		})
	}
	return file
}

func blankLexemes(source []byte) (text, bare []byte) {
	text, bare = bytes.Clone(source), bytes.Clone(source)
	for offset := 0; ; {
		at := lexeme.FindIndex(source[offset:])
		if at == nil {
			return text, bare
		}
		start, end := offset+at[0], offset+at[1]
		switch opening := string(source[start:end]); {
		case opening == "/*":
			end = commentEnd(source, end)
		case opening[0] == 'r' || opening[0] == 'b':
			closing := `"` + strings.Repeat("#", strings.Count(opening, "#"))
			body, _, _ := bytes.Cut(source[end:], []byte(closing))
			end = min(end+len(body)+len(closing), len(source))
		}
		if blank(bare[start:end]); source[start] == '/' {
			blank(text[start:end])
		}
		offset = end
	}
}

// commentEnd allows for comments inside comments.
func commentEnd(source []byte, at int) int {
	for depth := 1; depth > 0 && at < len(source); at++ {
		if bytes.HasPrefix(source[at:], []byte("/*")) {
			depth, at = depth+1, at+1
		} else if bytes.HasPrefix(source[at:], []byte("*/")) {
			depth, at = depth-1, at+1
		}
	}
	return at
}

func blank(text []byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}

// itemEnd finds the end of the item that goes on at an offset: its semicolon or closing brace.
func itemEnd(bare []byte, at int) int {
	for depth := 0; at < len(bare); at++ {
		switch bare[at] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth < 0 {
				return at
			} else if depth == 0 && bare[at] == '}' {
				return at + 1
			}
		case ';':
			if depth == 0 {
				return at + 1
			}
		}
	}
	return at
}

// blockEnd finds the end of the module or file that holds an offset.
func blockEnd(bare []byte, at int) int {
	for end := itemEnd(bare, at); end > at; end = itemEnd(bare, at) {
		at = end
	}
	return at
}

func (f *rustFile) line(offset int) int { return 1 + strings.Count(f.text[:offset], "\n") }
