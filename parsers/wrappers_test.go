package parsers_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/racedesk/racedesk/parsers"
)

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func gzipped(log string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, log)
	_ = writer.Close()
	return packed.String()
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(log string) string {
		wide, _ := unicode.UTF16(order, bom).NewEncoder().String(log)
		return wide
	}
}

func lines(wrap func(number int, line string) string) func(string) string {
	return func(log string) string { return eachLine(log, wrap) }
}

var wrappers = map[string]func(string) string{
	"gzip": gzipped,
	"zstd around gzip": func(log string) string {
		encoder, _ := zstd.NewWriter(nil)
		return string(encoder.EncodeAll([]byte(gzipped(log)), nil))
	},
	"BOM and CRLF":       func(log string) string { return "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n") },
	"UTF-16":             utf16(unicode.LittleEndian, unicode.UseBOM),
	"big-endian UTF-16":  utf16(unicode.BigEndian, unicode.UseBOM),
	"no final newline":   strings.TrimSpace,
	"double spaced":      lines(func(_ int, line string) string { return line + "  \n" }),
	"indentation lost":   lines(func(_ int, line string) string { return strings.TrimSpace(line) }),
	"copied from a page": func(log string) string { return strings.ReplaceAll(log, " ", "\u00a0") },
	"progress bar":       lines(func(_ int, line string) string { return "12%\r13%\r" + line }),
	"colour": lines(func(_ int, line string) string {
		return "\x1b_bk;t=17\a\x1b]8;;x\x1b\\\x1b[1;31m" + strings.ReplaceAll(line, ":", "\x1b(B\x1b[m:") + "\x1b[K"
	}),
	"Markdown": func(log string) string {
		return "It fails:\n\n" + eachLine("```\n"+log+"```", func(_ int, line string) string { return "> " + line })
	},
	"container JSON": lines(func(i int, line string) string {
		return asJSON(map[string]any{"log": line + "\n", "stream": "stderr", "time": i})
	}),
	"JSON with other names": lines(func(i int, line string) string {
		return asJSON(map[string]any{"at": i, "event": map[string]string{"@message": line}})
	}),
	"one JSON string": func(log string) string { return asJSON(map[string]string{"stdout": log}) },
	"JSON array": func(log string) string {
		var events []map[string]string
		for line := range strings.SplitSeq(log, "\n") {
			events = append(events, map[string]string{"message": line})
		}
		return asJSON(events)
	},
	"logfmt": lines(func(i int, line string) string {
		return fmt.Sprintf("ts=%d level=info msg=%s job=race", i, strconv.Quote(line))
	}),
	"after a long line": func(log string) string { return strings.Repeat("x", 3<<20) + "\n" + log },
}

func TestWrappingChangesNothing(t *testing.T) {
	for name, wrap := range wrappers {
		t.Run(name, func(t *testing.T) {
			for _, log := range sampleLogs {
				same(t, parse(t, log), parse(t, wrap(log)), wrapping)
			}
		})
	}
}

func TestGoTestJSONIsJoinedForEachPackage(t *testing.T) {
	other := strings.ReplaceAll(goLog, "rates", "taxes")
	var log strings.Builder
	const piece = 40
	for at := 0; at < len(goLog); at += piece {
		for _, output := range []struct{ pkg, text string }{{"rates", goLog}, {"taxes", other}} {
			event := map[string]string{"Action": "output", "Package": "acme.dev/till/" + output.pkg, "Output": output.text[at:min(at+piece, len(goLog))]}
			log.WriteString("2026-01-02T03:04:05Z " + asJSON(event) + "\n")
		}
	}
	same(t, parse(t, goLog+other), parse(t, log.String()), wrapping)
}

func TestJUnit(t *testing.T) {
	escaped := func(text string) string {
		var out strings.Builder
		_ = xml.EscapeText(&out, []byte(text))
		return out.String()
	}
	log := `<?xml version="1.0"?><testsuites><!-- a > b --><testsuite name="rates">
<testcase classname="acme.dev/till/rates" name="TestIdle"><failure>` + escaped("=== RUN   TestIdle\n"+goSign) + `</failure></testcase>
<testcase classname="acme.dev/till/rates" name="TestReload/warm"><failure message="a > b">` + escaped("\x1b[31m"+goReport+goSign) + `</failure></testcase>
<testcase classname="acme.dev/till/rates" name="TestEmpty"/></testsuite>
<testsuite name="native"><testcase classname="till" name="drawer"><failure message="Failed"/><system-out><![CDATA[` + tsanReport + `]]></system-out></testcase>
<testcase classname="till" name="sums"><failure message="` + escaped("3 != 4") + `"/></testcase>
<testcase classname="till" name="slow"><skipped/></testcase></testsuite></testsuites>` + goFatalLog
	got := parse(t, log)
	if len(got.Conflicts) != 3 {
		t.Fatalf("%+v", got.Conflicts)
	}
	same(t, only(t, goLog), got.Conflicts[0], wrapping)
	same(t, parsers.LineRange{Start: 3, End: 3}, got.Conflicts[0].Lines)
	same(t, only(t, tsanLog).Accesses, got.Conflicts[1].Accesses)
	same(t, "drawer", got.Conflicts[1].Test)
	same(t, only(t, goFatalLog), got.Conflicts[2], wrapping)
	same(t, parsers.Tests{Passed: 1, Skipped: 1, Failed: []parsers.FailedTest{
		{Package: "acme.dev/till/rates", Name: "TestIdle", Explained: true},
		{Package: "acme.dev/till/rates", Name: "TestReload/warm", Explained: true},
		{Package: "till", Name: "drawer", Explained: true},
		{Package: "till", Name: "sums"},
	}}, got.Tests)
}

func TestReportFoldedIntoOneLine(t *testing.T) {
	for _, report := range []string{goReport, tsanReport} {
		for _, folded := range []string{
			"child failed: " + strconv.Quote(report),
			strings.ReplaceAll(report, "\n", "#012"),
			strings.Join(strings.Fields(report), " "),
		} {
			same(t, only(t, report), only(t, folded), wrapping)
		}
	}
}

func TestOtherTextBeforeTheHeadingAlone(t *testing.T) {
	log := strings.Replace(tsanLog, "WARNING", "==4100==WARNING", 1)
	same(t, only(t, tsanLog).Accesses, only(t, log).Accesses)
}

func TestBinaryInputIsRefused(t *testing.T) {
	executable, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	var tarred bytes.Buffer
	if err := tar.NewWriter(&tarred).AddFS(os.DirFS("testdata/recorded")); err != nil {
		t.Fatal(err)
	}
	noise := make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	for name, data := range map[string]string{
		"UTF-16 with no mark": utf16(unicode.BigEndian, unicode.IgnoreBOM)(goLog), "UTF-32": "\xff\xfe\x00\x00" + strings.Repeat("a\x00\x00\x00", 9),
		"executable": string(executable), "tar": tarred.String(), "zip": "PK\x03\x04" + goLog, "noise": string(noise),
		"compressed noise": gzipped(string(noise)), "zeros": strings.Repeat("\x00", 64),
	} {
		if _, _, err := parsers.Parse(strings.NewReader(data)); !errors.Is(err, parsers.ErrBinary) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	same(t, only(t, goLog), only(t, "caf\xe9 \x00\x01\n"+goLog), wrapping)
	// A bitmap starts with these letters too.
	same(t, only(t, goLog), only(t, "BM_Push 12 ns\n"+goLog), wrapping)
}

func TestCutArchiveGivesItsConflictsAndAnError(t *testing.T) {
	packed := gzipped(goLog)
	conflicts, _, err := parsers.Parse(strings.NewReader(packed[:len(packed)-4]))
	if len(conflicts) != 1 || err == nil || !strings.Contains(err.Error(), "gzip") {
		t.Errorf("got %d conflicts and %v", len(conflicts), err)
	}
}

func TestScanStopsWhenEmitFails(t *testing.T) {
	full, calls := errors.New("full"), 0
	_, err := parsers.Scan(strings.NewReader(goLog+goLog), func(parsers.Conflict) error {
		calls++
		return full
	})
	if !errors.Is(err, full) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestEveryReportOfALongProcessIsKept(t *testing.T) {
	const reports = 5000
	conflicts := parse(t, strings.Repeat(goReport, reports)+fmt.Sprintf("Found %d data race(s)\n", reports)).Conflicts
	if len(conflicts) != reports || conflicts[0].Test != "TestReload" || !conflicts[reports-1].Complete {
		t.Errorf("got %d conflicts", len(conflicts))
	}
}
