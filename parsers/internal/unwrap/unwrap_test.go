package unwrap

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const cue = "DATA RACE"

// recorder notes each line as "number|source|text", and each JUnit event.
type recorder struct {
	got       []string
	events    []JUnitEvent
	idle      bool
	stopAfter int
}

func (r *recorder) Line(line *Line) {
	source := strings.TrimSpace(line.Source)
	if len(line.Test) > 0 {
		source = line.Package + " " + string(line.Test)
	}
	if !r.idle || line.Cued {
		r.got = append(r.got, fmt.Sprintf("%d|%s|%s", line.Number, source, line.Text))
	}
}
func (r *recorder) PlainLines([]byte, int) bool  { return false }
func (r *recorder) JUnit(event JUnitEvent)       { r.events = append(r.events, event) }
func (r *recorder) Interesting(text []byte) bool { return strings.Contains(string(text), cue) }
func (r *recorder) Idle() bool                   { return r.idle }
func (r *recorder) Stopped() bool                { return r.stopAfter > 0 && len(r.got) >= r.stopAfter }

func (r *recorder) read(t *testing.T, log io.Reader) *recorder {
	t.Helper()
	if err := Read(log, NewCues([]string{cue}), r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReadGivesThePrintedLines(t *testing.T) {
	for _, test := range []struct {
		name, log string
		want      []string
	}{
		{"line ends", "a \r\n\n  b\t\nc", []string{"1||a", "3||  b", "4||c"}},
		{"progress bar", "10%\r90%\rdone\n", []string{"1||10%", "1||90%", "1||done"}},
		{"colours", "\x1b[1;31mred\x1b[0m \x1b(Bplain\n", []string{"1||red plain"}},
		{"hyperlink", "\x1b]8;;file:///a.go\aa.go\x1b]8;;\x1b\\:4\n", []string{"1||a.go:4"}},
		{"pasted colours", "[31mred[0m text\n", []string{"1||red text"}},
		{"a duration is no colour", "took [0m12s]\n", []string{"1||took [0m12s]"}},
		{"no-break spaces", "\u00a0\u00a0main.f()\n", []string{"1||  main.f()"}},
		{"JSON escapes", `{"msg":"a\tb \u00e9 \ud83d\ude00 \"q\"\n\u001b[31mc"}`, []string{"1||a\tb é 😀 \"q\"", "1||c"}},
		{"JSON with a source", `{"pod":"web-1","message":"up"}`, []string{"1|web-1|up"}},
		{"JSON with unknown fields", `{"x":"other","y":"DATA RACE"}` + "\n" + `{"x":"other","y":"next"}`, []string{"1||DATA RACE", "2||next"}},
		{"JSON with no message", `{"count":3}`, []string{`1||{"count":3}`}},
		{"cut JSON", `{"msg":"never ends}`, []string{`1||{"msg":"never ends}`}},
		{"logfmt", `level=info msg="a \"b\"" app=shop`, []string{`1|shop|a "b"`}},
		{"pieces are joined for each pipe", `{"log":"first\n","stream":"stderr"}
{"log":"DATA ","stream":"stderr"}
{"log":"other\n","stream":"stdout"}
{"log":"RACE\n","stream":"stderr"}`, []string{"1||first", "3||other", "4||DATA RACE"}},
		{"go test -json", `{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":"DATA "}
{"Action":"output","Package":"q","Test":"TestB","Output":"other\n"}
{"Action":"output","Package":"p","Test":"TestA","Output":"RACE\n"}
{"Action":"output","Package":"q","Test":"TestB","Output":"unfinished"}`, []string{"3|q TestB|other", "4|p TestA|DATA RACE", "5|q TestB|unfinished"}},
		{"JSON in JSON", `{"log":"{\"Package\":\"p\",\"Test\":\"TestA\",\"Output\":\"inner\\n\"}\n"}`, []string{"1|p TestA|inner"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, log := range []io.Reader{strings.NewReader(test.log), iotest.OneByteReader(strings.NewReader(test.log))} {
				if got := new(recorder).read(t, log).got; !slices.Equal(got, test.want) {
					t.Errorf("%T: got %q, want %q", log, got, test.want)
				}
			}
		})
	}
}

func TestJUnitGivesCasesAndTheirOutput(t *testing.T) {
	got := new(recorder).read(t, strings.NewReader(`<?xml version="1.0"?><testsuite>
<!-- <testcase name="no"/> --><testcase classname="Ring" name="a&gt;b"/>
<testcase name="skips"><skipped/></testcase>
<testcase name="fails"><failure message="short" type="T">x &lt; y
<![CDATA[<raw> &amp;]]></failure></testcase>
<testcase name="errs"><error message="only this"/></testcase>
</testsuite>
after`))
	if want := []string{"4|<junit>|x < y", "5|<junit>|<raw> &amp;", "6|<junit>|only this", "8||after"}; !slices.Equal(got.got, want) {
		t.Errorf("got %q, want %q", got.got, want)
	}
	want := []JUnitEvent{
		{Step: CaseStarted, Class: "Ring", Name: "a>b"}, {Step: CasePassed, Class: "Ring", Name: "a>b"},
		{Step: CaseStarted, Name: "skips"}, {Step: CaseSkipped, Name: "skips"},
		{Step: CaseStarted, Name: "fails"}, {Step: CaseFailed, Name: "fails", Message: "short", Type: "T"},
		{Step: CaseStarted, Name: "errs"}, {Step: CaseFailed, Name: "errs", Message: "only this"},
		{Step: SuiteEnded},
	}
	if !slices.Equal(got.events, want) {
		t.Errorf("got %+v, want %+v", got.events, want)
	}
}

func TestIdleSinkGetsEveryCueWithItsLineNumber(t *testing.T) {
	const plain = 100_000 // Several blocks.
	filler := strings.Repeat("nothing here\n", plain)
	log := filler + cue + "\n" + filler + "DATA \x1b[1mRACE\n" + filler + `{"msg":"DATA\u0020RACE"}` + "\n"
	want := []string{fmt.Sprint(plain+1, "||", cue), fmt.Sprint(2*plain+2, "||", cue), fmt.Sprint(3*plain+3, "||", cue)}
	if got := (&recorder{idle: true}).read(t, strings.NewReader(log)).got; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLongLineComesInPiecesAndKeepsItsEnd(t *testing.T) {
	// The cue lies across the limit.
	long := strings.Repeat("x", maxLine-4) + cue
	got := new(recorder).read(t, strings.NewReader(long+"\nnext\n")).got
	if len(got) != 3 {
		t.Fatalf("got %d lines", len(got))
	}
	if strings.TrimPrefix(got[0], "1||")+strings.TrimPrefix(got[1], "1||") != long || !strings.HasSuffix(got[1], cue) || got[2] != "2||next" {
		t.Errorf("got pieces of %d and %d bytes, and then %q", len(got[0]), len(got[1]), got[2])
	}
}

func TestReadErrorComesAfterWhatWasRead(t *testing.T) {
	broken, sink := errors.New("broken"), new(recorder)
	err := Read(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(broken)), NewCues([]string{cue}), sink)
	if !errors.Is(err, broken) || !slices.Equal(sink.got, []string{"1||a", "2||b"}) {
		t.Errorf("got %q and %v", sink.got, err)
	}
}

func TestStoppedSinkEndsTheRead(t *testing.T) {
	log := strings.NewReader(strings.Repeat(cue+"\n", 1<<20))
	if (&recorder{stopAfter: 1}).read(t, log); log.Len() == 0 {
		t.Error("the whole log was read")
	}
}
