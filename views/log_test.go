package views

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/parsers"
)

func TestLogExcerptCleansAndCutsLines(t *testing.T) {
	long := strings.Repeat("x", logLineBytes)
	log := "\x1b[1;31mred\x1b[0m\x1b[K\r\n" +
		"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\\n" +
		"\n" +
		"a\u202eb\x00\xff\n" +
		long + long + "yz\n" +
		long + "\n" +
		long
	excerpt, err := ReadLogExcerpt(strings.NewReader(log), 1)
	if err != nil {
		t.Fatal(err)
	}
	want := []logLine{
		{1, "red", 0}, {2, "link", 0}, {3, "", 0}, {4, "a\ufffdb\ufffd\ufffd", 0},
		{5, long, logLineBytes + 2}, {6, long, 0}, {7, long, 0},
	}
	if diff := cmp.Diff(want, excerpt.lines, cmp.AllowUnexported(logLine{})); diff != "" {
		t.Error(diff)
	}
}

func TestLogExcerptHoldsOnePage(t *testing.T) {
	log := strings.Repeat("line\n", 2*logPageLines)
	for _, test := range []struct {
		start, lines int
		more         bool
	}{
		{1, logPageLines, true}, {logPageLines, logPageLines, true}, {logPageLines + 1, logPageLines, false},
		{2 * logPageLines, 1, false}, {2*logPageLines + 1, 0, false},
	} {
		excerpt, err := ReadLogExcerpt(strings.NewReader(log), test.start)
		if err != nil || len(excerpt.lines) != test.lines || excerpt.more != test.more {
			t.Errorf("from line %d: %d lines, more = %v, error %v", test.start, len(excerpt.lines), excerpt.more, err)
		}
	}
}

func TestLogExcerptReportsADamagedLog(t *testing.T) {
	damage := errors.New("damaged")
	if _, err := ReadLogExcerpt(io.MultiReader(strings.NewReader("one\n"), iotest.ErrReader(damage)), 1); !errors.Is(err, damage) {
		t.Errorf("error = %v", err)
	}
}

func TestAReportAcrossAPageBoundaryIsShownWhole(t *testing.T) {
	marked := parsers.LineRange{Start: logPageLines - 5, End: logPageLines + 30}
	if first := (LogView{Marked: marked}).FirstLine(); first > marked.Start || first+logPageLines <= marked.End {
		t.Errorf("the page starts at line %d", first)
	}
}
