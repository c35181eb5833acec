package unwrap

import "bytes"

// testEvent is a line of go test -json, with its strings still escaped.
type testEvent struct{ pkg, test, output []byte }

// readTestEvent is a short cut for the bulk of a go test -json log. It reports whether the line is
// such an event, and of a package whose pipe the general reading of JSON has already made.
func (r *reader) readTestEvent(line []byte, cued bool) bool {
	if !cued && r.json.lastPackage != nil && r.json.held == 0 && holdsOnePlainLine(line) && r.sink.Idle() {
		return true
	}
	var event testEvent
	if !event.parse(line) {
		return false
	}
	if event.output == nil {
		return true
	}
	p := r.json.lastPackage
	if p == nil || p.from.pkg != string(event.pkg) {
		r.json.name = append(append(r.json.name[:0], event.pkg...), ' ', 0)
		if p = r.json.pipes[string(r.json.name)]; p == nil {
			return false
		}
		r.json.lastPackage = p
	}
	test := event.test[:min(len(event.test), maxName)]
	text, whole := bytes.CutSuffix(event.output, []byte(`\n`))
	if !whole || len(p.unfinished) > 0 || bytes.IndexByte(text, '\\') >= 0 {
		p.from.test = append(p.from.test[:0], test...)
		r.unescaped[0] = AppendUnescaped(r.unescaped[0][:0], event.output)
		r.write(p, r.unescaped[0])
	} else if text = TrimEnd(text); len(text) > 0 && (cued || !r.sink.Idle()) {
		// With no escape the text has no quotation mark, and so is no wrapper in turn.
		r.emit(text, origin{source: p.from.source, pkg: p.from.pkg, test: test}, cued)
	}
	return true
}

// holdsOnePlainLine reports whether an event's only escape is the newline that ends its output.
func holdsOnePlainLine(line []byte) bool {
	rest, whole := bytes.CutSuffix(line, []byte(`\n"}`))
	return whole && bytes.HasPrefix(rest, []byte(`{"Time":`)) && bytes.IndexByte(rest, '\\') < 0
}

// parse gives up at any member that test2json does not write.
func (e *testEvent) parse(line []byte) bool {
	if len(line) < len(`{"":0}`) || line[0] != '{' || line[len(line)-1] != '}' {
		return false
	}
	for rest := line[1:]; ; {
		var ignored []byte
		var value *[]byte
		switch {
		case cutKey(&rest, `"Time":`), cutKey(&rest, `"Action":`):
			value = &ignored
		case e.pkg == nil && cutKey(&rest, `"Package":`):
			value = &e.pkg
		case cutKey(&rest, `"Test":`):
			value = &e.test
		case e.output == nil && cutKey(&rest, `"Output":`):
			value = &e.output
		case cutKey(&rest, `"OutputType":`):
			value = &ignored
		default:
			return cutKey(&rest, `"Elapsed":`) && bytes.IndexByte(rest, '"') < 0 && e.pkg != nil && len(e.pkg) < maxName
		}
		if rest = skipSpace(rest); rest[0] != '"' {
			return false
		}
		end := stringEnd(rest, 1)
		if end < 0 {
			return false
		}
		if *value, rest = rest[1:end], rest[end+1:]; rest[0] != ',' {
			return len(rest) == 1 && e.pkg != nil && len(e.pkg) < maxName
		}
		rest = skipSpace(rest[1:])
	}
}

// cutKey never takes the brace that ends the text.
func cutKey(text *[]byte, key string) bool {
	found := len(*text) > len(key) && string((*text)[:len(key)]) == key
	if found {
		*text = (*text)[len(key):]
	}
	return found
}

func skipSpace(text []byte) []byte {
	if text[0] == ' ' {
		return text[1:]
	}
	return text
}
