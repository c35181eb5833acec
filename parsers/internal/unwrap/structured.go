package unwrap

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/internal/prefix"
)

// fieldRole is what a field of a JSON log line is for, going by its name.
type fieldRole int

const (
	otherField fieldRole = iota
	messageField
	// sourceField names the program that printed the line.
	sourceField
	// pipeField is "stdout" or "stderr", whose unfinished lines must not be joined to each other.
	pipeField
	testOutputField
	testPackageField
	testNameField
)

var (
	messageNames = []string{"log", "message", "msg", "textpayload", "text", "body", "output"}
	sourceNames  = []string{"container", "pod", "service", "host", "job", "task", "worker", "app", "pid", "unit"}
)

func roleOf(key string) fieldRole {
	lower := strings.ToLower(strings.TrimLeft(key, "@_"))
	switch {
	case key == "Output":
		return testOutputField
	case key == "Package":
		return testPackageField
	case key == "Test":
		return testNameField
	case lower == "stream":
		return pipeField
	case slices.Contains(messageNames, lower):
		return messageField
	case slices.ContainsFunc(sourceNames, func(name string) bool { return strings.Contains(lower, name) }):
		return sourceField
	}
	return otherField
}

const (
	maxRoles    = 1024
	maxPipes    = 4096
	maxHeldText = 8 * maxLine
	// maxName bounds what is kept of the name of a source or a test.
	maxName = 1 << 10
	// dockerPiece is the length at which container runtimes cut a line.
	dockerPiece = 16 << 10
)

// jsonLogs is what is remembered between the JSON lines of a log.
type jsonLogs struct {
	roles map[string]fieldRole
	pipes map[string]*pipe
	// order holds the pipes as they were first seen, so that flushing is repeatable.
	order []*pipe
	// lastPackage is the pipe of the latest event of go test -json.
	lastPackage *pipe
	held        int

	fields   []field
	identity prefix.Identity
	name     []byte
}

// pipe is the output of one program, which JSON lines may carry in pieces.
type pipe struct {
	from origin
	// terminated is true where messages keep their newline, so that one without is unfinished.
	terminated bool
	unfinished []byte
}

// structuredLine reads a line of JSON or logfmt, and reports whether that is all there is to do with it.
func (r *reader) structuredLine(text []byte, from origin) bool {
	quote := bytes.IndexByte(text, '"')
	if quote < 0 {
		return false
	}
	start := jsonStart(text, quote)
	isLogfmt, valid := start < 0, false
	if isLogfmt && r.sink.Idle() && bytes.IndexByte(text, '\\') < 0 && r.cues.sieve.Index(text) < 0 {
		// Its message would mean nothing to the sink either.
		return true
	}
	if isLogfmt {
		r.json.fields, start = appendLogfmt(r.json.fields[:0], text)
		valid = start >= 0
	} else {
		r.json.fields, valid = appendMembers(r.json.fields[:0], text[start:])
	}
	if !valid {
		return false
	}
	entry := r.readEntry(text[:start], from)
	if entry.key == nil {
		// An event of go test -json that has no output says nothing that its output does not.
		return entry.pkg != nil
	}
	if before := TrimEnd(text[:start]); len(before) > 0 {
		// This is a prefix, or the start of a line that the JSON cut into.
		r.emit(before, from, true)
	}
	// An exported array of events is one line with many messages.
	message := r.unescaped[from.depth][:0]
	for _, f := range r.json.fields {
		if bytes.Equal(f.key, entry.key) {
			if len(message) > 0 && !entry.testOutput {
				message = append(message, '\n')
			}
			message = AppendUnescaped(message, f.value)
		}
	}
	r.unescaped[from.depth] = message
	p := r.pipeFor(entry, message, from)
	p.from.test = append(p.from.test[:0], entry.test[:min(len(entry.test), maxName)]...)
	if r.write(p, message); isLogfmt {
		// Only JSON carries a line in pieces.
		r.endPipeLine(p, nil)
	}
	return true
}

type jsonEntry struct {
	// key names the field that holds the message.
	key, pkg, test, pipe []byte
	testOutput           bool
}

// readEntry picks the message out of r.json.fields, and leaves the name of its source in r.json.name.
func (r *reader) readEntry(before []byte, from origin) jsonEntry {
	logs := &r.json
	logs.identity.Read(before)
	logs.name = append(append(logs.name[:0], from.source...), logs.identity.Names...)
	var entry jsonEntry
	for _, f := range logs.fields {
		switch logs.role(f.key) {
		case testOutputField:
			entry.key, entry.testOutput = f.key, true
		case messageField:
			if entry.key == nil || r.sink.Interesting(f.value) {
				entry.key = f.key
			}
		case testPackageField:
			entry.pkg = f.value[:min(len(f.value), maxName)]
			fallthrough
		case sourceField:
			if len(logs.name)+len(f.value) < maxName {
				logs.name = append(append(logs.name, f.value...), ' ')
			}
		case testNameField:
			entry.test = f.value
		case pipeField:
			entry.pipe = f.value[:min(len(f.value), maxName)]
		case otherField:
		}
	}
	if entry.key == nil && entry.pkg == nil {
		for _, f := range logs.fields {
			if len(f.key) > 0 && len(f.key) <= maxName && r.sink.Interesting(f.value) {
				logs.roles[string(f.key)] = messageField
				entry.key = f.key
				break
			}
		}
	}
	return entry
}

func (logs *jsonLogs) role(key []byte) fieldRole {
	if len(key) > maxName {
		return otherField
	}
	role, known := logs.roles[string(key)]
	if !known {
		if logs.roles == nil || len(logs.roles) > maxRoles {
			logs.roles = map[string]fieldRole{}
		}
		role = roleOf(string(key))
		logs.roles[string(key)] = role
	}
	return role
}

func (r *reader) pipeFor(entry jsonEntry, message []byte, from origin) *pipe {
	logs := &r.json
	sourceLength := len(logs.name)
	logs.name = append(append(logs.name, byte(from.depth)), entry.pipe...)
	if p := logs.pipes[string(logs.name)]; p != nil {
		return p
	}
	p := &pipe{
		from:       origin{source: string(logs.name[:sourceLength]), pkg: string(entry.pkg), depth: from.depth + 1},
		terminated: entry.testOutput || bytes.HasSuffix(message, []byte("\n")) || len(message) == dockerPiece,
	}
	if logs.pipes == nil {
		logs.pipes = map[string]*pipe{}
	}
	if len(logs.order) == maxPipes {
		logs.forgetIdlePipes()
	}
	if len(logs.order) < maxPipes {
		logs.pipes[string(logs.name)] = p
		logs.order = append(logs.order, p)
	} else {
		p.terminated = false
	}
	return p
}

func (logs *jsonLogs) forgetIdlePipes() {
	logs.lastPackage = nil
	logs.order = slices.DeleteFunc(logs.order, func(p *pipe) bool { return len(p.unfinished) == 0 })
	for name, p := range logs.pipes {
		if len(p.unfinished) == 0 {
			delete(logs.pipes, name)
		}
	}
}

func (r *reader) write(p *pipe, text []byte) {
	for len(text) > 0 {
		line, rest, ended := bytes.Cut(text, []byte("\n"))
		if !ended && p.terminated && len(p.unfinished) < maxLine && r.json.held < maxHeldText {
			p.unfinished = append(p.unfinished, line...)
			r.json.held += len(line)
			return
		}
		r.endPipeLine(p, line)
		text = rest
	}
}

func (r *reader) endPipeLine(p *pipe, end []byte) {
	if len(p.unfinished) > 0 {
		r.json.held -= len(p.unfinished)
		end, p.unfinished = append(p.unfinished, end...), nil
	}
	r.printed(end, p.from)
}

func (r *reader) flushJSON() {
	// Flushing one pipe can add another, nested in it.
	for i := 0; i < len(r.json.order); i++ {
		r.endPipeLine(r.json.order[i], nil)
	}
}
