package parsers

import (
	"bytes"
	"html"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	// xmlLine is a line of --xml=yes, which holds one tag or one whole element.
	xmlLine = lazyregexp.New(`<(/?\w+)>(?:([^<]*)</\w+>)?\s*$`)
	// xmlLead is what stands before a report's heading there.
	xmlLead = lazyregexp.New(`\s*<(?:text|what|announcethread)>$`)
)

// valgrindXML reads the XML form of a report. Its texts are the lines of the plain form.
type valgrindXML struct {
	*valgrindReport
	// parts are the elements of the frame being read.
	parts map[string]string
}

func (s *scanner) openHelgrindXMLThread(before, after []byte) bool {
	if len(bytes.TrimSpace(after)) > 0 {
		return false
	}
	s.startValgrind(s.line.Text[:len(before)+len(xmlThread)], nil, Conflict{}).announce("?")
	return true
}

const xmlThread = "<announcethread>"

// startValgrindXML notes a new process, since the lines of XML have no tag.
func (s *scanner) startValgrindXML(_, _ []byte) bool {
	known := &s.valgrind
	known.reported = slices.DeleteFunc(known.reported, func(tag string) bool { return tag == "" })
	maps.DeleteFunc(known.created, func(key [2]string, _ []Frame) bool { return key[0] == "" })
	return true
}

func (x *valgrindXML) read(line reportLine) reading {
	at := xmlLine.FindSubmatchIndex(line.text)
	if at == nil || !line.sure {
		return reading{}
	}
	var text string
	if at[4] >= 0 {
		text = html.UnescapeString(string(line.text[at[4]:at[5]]))
	}
	switch name := string(line.text[at[2]:at[3]]); name {
	case "/error", "/announcethread":
		x.closed = true
	case "error", "announcethread", "valgrindoutput":
		return reading{}
	case "hthreadid":
		if x.announced != "" {
			x.announced = numberedThread([]byte(text))
		}
	case "text", "auxwhat":
		if x.announced == "" && !x.readSection([]byte(text)) {
			x.frames = nil
		}
	case "frame":
		x.parts = map[string]string{}
	case "ip", "obj", "fn", "dir", "file", "line":
		if x.parts != nil {
			x.parts[name] = text
		}
	case "/frame":
		if x.frames != nil && x.parts != nil && x.report.hasRoom(*x.frames) {
			*x.frames = append(*x.frames, parseValgrindFrame([]byte(x.parts["ip"]), x.plainFrame(), x.names))
		}
	case "/stack":
		x.frames, x.report.stackFull = nil, false
	case "other_segment_start":
		x.readOtherThread([][]byte{nil, nil})
	case "allocation_context":
		if x.conflict.Location != nil {
			x.frames = &x.conflict.Location.Stack
		}
	}
	return reading{taken: true, last: x.closed}
}

// plainFrame writes the frame as the plain form does.
func (x *valgrindXML) plainFrame() []byte {
	function, file := x.parts["fn"], x.parts["file"]
	if function == "" {
		function = "???"
	}
	// The C library's folders are relative to a build that is not known.
	if strings.HasPrefix(x.parts["dir"], "/") {
		file = path.Join(x.parts["dir"], file)
	}
	switch {
	case x.parts["file"] != "":
		function += " (" + file + ":" + x.parts["line"] + ")"
	case x.parts["obj"] != "":
		function += " (in " + x.parts["obj"] + ")"
	}
	return []byte(function)
}
