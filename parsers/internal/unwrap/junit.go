package unwrap

import (
	"bytes"
	"html"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// JUnitEvent is a step through a JUnit file. Lines between two events are the output kept there.
type JUnitEvent struct {
	Step JUnitStep
	// Class and Name are those of the test case.
	Class, Name string
	// Message and Type are those of its failure.
	Message, Type string
}

// JUnitStep is the kind of a JUnitEvent.
type JUnitStep int

// The steps. A case starts, and then passes, fails or is skipped.
const (
	CaseStarted JUnitStep = iota
	CasePassed
	CaseFailed
	CaseSkipped
	SuiteEnded
)

// JUnitSource is the Source of lines that come out of a JUnit file.
const JUnitSource = "<junit>"

// junitFile reads JUnit XML as it comes. encoding/xml would hold each text whole, and would give
// up at a cut or a control byte, both of which real files have.
type junitFile struct {
	reader *reader
	state  xmlState
	// markup is the tag or entity being read, and text the line being read.
	markup, text []byte
	quote        byte
	depth        int
	ended        bool
	testCase     JUnitEvent
	// message is a failure's attribute, which stands in for its text if it has none.
	message string
}

type xmlState int

const (
	inText xmlState = iota
	inEntity
	inTag
	inCDATA
	inComment
)

const (
	maxEntity  = len("&#x10FFFF;")
	junitStart = "<testsuite"
)

func startsJUnit(line []byte) bool {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	if len(line) == 0 || line[0] != '<' {
		return false
	}
	if bytes.HasPrefix(line, []byte("<?xml")) {
		_, line, _ = bytes.Cut(line, []byte("?>"))
	}
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte(junitStart))
}

// read takes a line, or a piece of one, and returns what is left of it after the document's end.
func (f *junitFile) read(line []byte, whole bool) []byte {
	for i, b := range line {
		if f.readByte(b); f.ended {
			return line[i+1:]
		}
	}
	if whole {
		f.readByte('\n')
	}
	return nil
}

func (f *junitFile) readByte(b byte) {
	switch f.state {
	case inText:
		switch b {
		case '<':
			f.state, f.markup = inTag, f.markup[:0]
		case '&':
			f.state, f.markup = inEntity, append(f.markup[:0], b)
		default:
			f.addText(b)
		}
	case inEntity:
		f.readEntity(b)
	case inTag:
		f.readTag(b)
	case inCDATA:
		if b == '>' && bytes.HasSuffix(f.text, []byte("]]")) {
			f.state, f.text = inText, f.text[:len(f.text)-2]
		} else {
			f.addText(b)
		}
	case inComment:
		if f.markup = append(f.markup[len(f.markup)-2:], b); string(f.markup) == "-->" {
			f.state = inText
		}
	}
}

func (f *junitFile) readEntity(b byte) {
	if b == '<' || b == '&' || len(f.markup) == maxEntity {
		f.state = inText
		f.addString(string(f.markup))
		f.readByte(b)
		return
	}
	if f.markup = append(f.markup, b); b == ';' {
		f.state = inText
		f.addString(html.UnescapeString(string(f.markup)))
	}
}

func (f *junitFile) readTag(b byte) {
	switch {
	case f.quote == 0 && b == '>':
		f.state = inText
		f.element(f.markup)
		return
	case f.quote == 0 && (b == '"' || b == '\''):
		f.quote = b
	case b == f.quote:
		f.quote = 0
	}
	if len(f.markup) < maxLine {
		f.markup = append(f.markup, b)
	}
	switch string(f.markup) {
	case "![CDATA[":
		f.state = inCDATA
	case "!--":
		f.state = inComment
	}
}

var (
	tagName   = lazyregexp.New(`^/?[\w-]*`)
	attribute = lazyregexp.New(`([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')`)
)

func (f *junitFile) element(tag []byte) {
	f.endLine()
	name := string(tagName.Find(tag))
	attributes := map[string]string{}
	for _, match := range attribute.FindAllSubmatch(tag, -1) {
		attributes[string(match[1])] = html.UnescapeString(string(match[2]) + string(match[3]))
	}
	f.step(name, attributes)
	if bytes.HasSuffix(tag, []byte("/")) {
		f.step("/"+name, nil)
	}
}

func (f *junitFile) step(name string, attributes map[string]string) {
	sink := f.reader.sink
	switch name {
	case "testsuites", "testsuite":
		f.depth++
	case "/testsuites", "/testsuite":
		sink.JUnit(JUnitEvent{Step: SuiteEnded})
		f.depth--
		f.ended = f.depth <= 0
	case "testcase":
		f.testCase = JUnitEvent{Step: CaseStarted, Class: attributes["classname"], Name: attributes["name"]}
		sink.JUnit(f.testCase)
		f.testCase.Step = CasePassed
	case "failure", "error", "flakyFailure", "flakyError":
		f.testCase.Step, f.message = CaseFailed, attributes["message"]
		f.testCase.Message, f.testCase.Type = f.message, attributes["type"]
	case "/failure", "/error", "/flakyFailure", "/flakyError":
		f.addString(f.message + "\n")
	case "skipped":
		f.testCase.Step = CaseSkipped
	case "/testcase":
		sink.JUnit(f.testCase)
	}
}

func (f *junitFile) addString(text string) {
	for i := range len(text) {
		f.addText(text[i])
	}
}

func (f *junitFile) addText(b byte) {
	if b == '\n' || len(f.text) == maxLine {
		f.endLine()
	}
	if b != '\n' {
		f.text = append(f.text, b)
	}
}

func (f *junitFile) endLine() {
	if len(bytes.TrimSpace(f.text)) > 0 {
		f.message = ""
		// XML cannot hold the escape byte of a colour code, so writers put U+FFFD in its place.
		f.reader.printed(bytes.ReplaceAll(f.text, []byte("\ufffd["), []byte("\x1b[")), origin{source: JUnitSource})
	}
	f.text = f.text[:0]
}
