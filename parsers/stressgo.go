package parsers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

var (
	goTestStatus  = lazyregexp.New(`(=== RUN|=== CONT|=== NAME|--- PASS:|--- FAIL:) +(\S+)`)
	goTestLog     = lazyregexp.New(`(?:^|\s)(\S+\.go):(\d+):(?: (.*))?$`)
	goPackageEnd  = lazyregexp.New(`(?:^|\s)FAIL\s+(\S+)\s+[\d.]+s$`)
	goRunningTest = lazyregexp.New(`\s((?:Test|Fuzz|Example)\S*) \([\w.µ]+\)$`)
)

// readGo follows go test, which prints a test's log before its result under -v and after it otherwise.
func (r *stressReader) readGo(line *unwrap.Line) {
	text := line.Text
	if r.readGoTimeout(line) {
		return
	}
	if match := matchAround(goTestLog, text, ".go:"); match != nil {
		if name := r.speaking[line.Source]; name != "" && string(match[1]) != "testing.go" {
			r.noteGoLog(FailedTest{Package: line.Package, Name: name}, match, line.Number)
		}
	} else if match := goTestStatus.FindSubmatch(text); match != nil {
		test := FailedTest{Package: line.Package, Name: message(match[2])}
		if len(r.speaking) == maxStreams {
			clear(r.speaking)
		}
		r.speaking[line.Source] = test.Name
		switch string(match[1]) {
		case "--- PASS:":
			r.hold(test.Name)
			delete(r.logged, test)
		case "--- FAIL:":
			failure := r.logged[test]
			failure.lines.End = line.Number
			if failure.lines.Start == 0 {
				failure.lines.Start = line.Number
			}
			r.fail(test, failure)
			delete(r.logged, test)
		}
	} else if match := matchAround(goPackageEnd, text, "FAIL"); match != nil {
		r.endGoPackage(message(match[1]))
		delete(r.speaking, line.Source)
	}
}

// matchAround spares the pattern the lines that lack a part which every match has.
func matchAround(pattern *lazyregexp.Regexp, text []byte, part string) [][]byte {
	if !bytes.Contains(text, []byte(part)) {
		return nil
	}
	return pattern.FindSubmatch(text)
}

func (r *stressReader) noteGoLog(test FailedTest, match [][]byte, line int) {
	said := testFailure{
		message: message(match[3]), place: Frame{File: message(match[1]), Line: number(match[2])}, lines: LineRange{line, line},
	}
	if failure := r.failures[test]; failure == nil {
		if len(r.logged) < maxFailedTests {
			r.logged[test] = said
		}
	} else if failure.message == "" || failure.lines.End == line-1 {
		said.lines.Start = failure.lines.Start
		*failure = said
	}
}

// readGoTimeout makes a hang of each test that was running when go test's own time limit ran out.
func (r *stressReader) readGoTimeout(line *unwrap.Line) bool {
	if at := bytes.Index(line.Text, []byte("panic: test timed out after")); at >= 0 && !isTestLog(line.Text[:at]) {
		r.addHang(Conflict{
			Package: line.Package, Message: message(line.Text[at+len("panic: "):]), Lines: LineRange{line.Number, line.Number},
		})
		r.listing = true
		return true
	}
	if !r.listing || bytes.HasSuffix(line.Text, []byte("running tests:")) {
		return r.listing
	}
	match := goRunningTest.FindSubmatch(line.Text)
	if r.listing = match != nil; !r.listing {
		return false
	}
	hang, name := &r.hangs[len(r.hangs)-1], message(match[1])
	if hang.Test != "" && !strings.HasPrefix(name, hang.Test+"/") {
		r.addHang(*hang)
		hang = &r.hangs[len(r.hangs)-1]
	}
	hang.Test, hang.Lines.End = repeatNumber.ReplaceAllString(name, "$1"), line.Number
	return true
}

// endGoPackage names the package of what plain go test has printed since the last one.
func (r *stressReader) endGoPackage(pkg string) {
	unplaced := r.unplaced
	r.unplaced = nil
	for _, test := range unplaced {
		failure := r.failures[test]
		delete(r.failures, test)
		r.fail(FailedTest{Package: pkg, Name: test.Name}, *failure)
	}
	for i, hang := range slices.Backward(r.hangs) {
		if hang.Package != "" {
			break
		}
		r.hangs[i].Package = pkg
	}
}
