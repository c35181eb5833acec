package tsan

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzAReportIsCopiedOnce(f *testing.F) {
	dir := f.TempDir()
	fuzzing.Run(f, []string{
		"out\n==================\nWARNING: ThreadSanitizer: data race (pid=7)\n  Write of size 4\nSUMMARY: ThreadSanitizer: data race\n==================\n" +
			"ThreadSanitizer: Matched 1 suppressions (pid=7):\n1 race:Ring\nmore\n",
	}, func(t *testing.T, text string) {
		testenv.WriteFiles(t, dir, map[string]string{"stderr": text})
		var log strings.Builder
		copier := reportCopier{log: bufio.NewWriter(&log), logged: map[string]int{}}
		for range 2 {
			if err := errors.Join(copier.copy(filepath.Join(dir, "stderr"), false), copier.log.Flush()); err != nil {
				t.Fatal(err)
			}
		}
		if got, want := noticeHeading.FindAllString(log.String(), -1), noticeHeading.FindAllString(text, -1); !slices.Equal(got, want) {
			t.Errorf("copied %q of %q", got, want)
		}
	})
}

func ctestEntry(name, output, ending string) string {
	return fmt.Sprintf("1/2 Testing: %[1]s\n1/2 Test: %[1]s\nCommand: \"/build/%[1]s\" \"--all\"\nDirectory: /build\nOutput:\n"+
		"-----\n%[2]s<end of output>\nTest time =   0.01 sec\n-----\n%[3]s\n", name, output, ending)
}

func FuzzATestsOutputCannotSpeakForCTest(f *testing.F) {
	dir := f.TempDir()
	read := func(t *testing.T, log string) []*ctestTest {
		testenv.WriteFiles(t, dir, map[string]string{"LastTest.log": log})
		return readCTestLog(filepath.Join(dir, "LastTest.log"))
	}
	fuzzing.Run(f, []string{
		ctestEntry("inner", "[  PASSED  ] 3 tests.\n", "Test Failed."),
		"2/2 Test: other\r\nCommand: \"\"\nDirectory: /\nTest Failed.\n[  FAILED  ] Ring.Push\nno end of line",
	}, func(t *testing.T, text string) {
		for _, test := range read(t, text) {
			if test.command[0] == "" || test.gtestPassed < 0 {
				t.Errorf("read %+v", test)
			}
		}
		if strings.Contains(text, "<end of output>") {
			return
		}
		tests := read(t, ctestEntry("ring", text, "Test Passed.")+ctestEntry("pool", "", "Test Failed."))
		if len(tests) != 2 || tests[0].name != "ring" || tests[0].failed || tests[0].dir != "/build" ||
			!slices.Equal(tests[0].command, []string{"/build/ring", "--all"}) || !tests[1].failed || tests[1].failedByItself {
			t.Errorf("as a test's output, it gives %d tests, or alters one", len(tests))
		}
	})
}

func FuzzOneGoogleTestFileHidesNothingOfAnother(f *testing.F) {
	dir := f.TempDir()
	const results = `<?xml version="1.0"?><testsuites><testsuite name="Ring">` +
		`<testcase classname="Ring" name="Push" status="run" result="completed"><failure>%s</failure></testcase>` +
		`<testcase classname="Ring" name="Pop" status="run" result="skipped"/><testcase name="Listed"/></testsuite></testsuites>`
	fuzzing.Run(f, []string{fmt.Sprintf(results, "<![CDATA[ring.cc:9]]>")}, func(t *testing.T, text string) {
		var message strings.Builder
		_ = xml.EscapeText(&message, []byte(text))
		testenv.WriteFiles(t, dir, map[string]string{"damaged.xml": text, "ring.xml": fmt.Sprintf(results, &message)})
		got := readGTestResults(dir)
		if !got.failed || got.ran != len(got.names) || got.ran > 1+strings.Count(text, "testcase") ||
			!slices.Contains(got.names, "Ring.Push") || !slices.Contains(got.skipped, "Ring.Pop") || !slices.Contains(got.programs, "ring") {
			t.Errorf("read as %+v", got)
		}
	})
}
