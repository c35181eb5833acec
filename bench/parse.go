package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/racedesk/racedesk/parsers"
)

const (
	megabyte = 1_000_000
	// distinctRaces is how many fingerprints a dense log has.
	distinctRaces = 500
	sparseReports = 10
)

func benchParse(l *lab) error {
	return errors.Join(
		l.parseDense(),
		l.parseDistinct(),
		l.parseTSan("100 MB of TSan reports", 8, plain),
		l.parseTSan("100 MB of TSan reports, with times", 20, stamped),
		l.parseOrdinary("100 MB of subtests", 8, (*logWriter).tableTest, plain),
		l.parseOrdinary("100 MB of subtests, with times", 20, (*logWriter).tableTest, stamped),
		l.parseOrdinary("100 MB of subtests, as go test -json", 10, (*logWriter).tableTest, asEvents),
		l.parseOrdinary("100 MB of tests that log much", 4, (*logWriter).passingTest, plain),
		l.parseLongLine(),
		l.parseGrowth("skipped subtests", "", "    --- SKIP: TestCart/case_%d (0.00s)\n"),
		l.parseGrowth("failed subtests", "", "    --- FAIL: TestCart/case_%d (0.00s)\n"),
		l.parseGrowth("failed stress tests", parsers.StressHeading+"\n", "--- FAIL: TestCart (0.00s)\nFAIL\texample.com/shop/part%d\t0.1s\n"),
	)
}

func plain(out io.Writer) io.Writer    { return out }
func stamped(out io.Writer) io.Writer  { return &stampWriter{out: out} }
func asEvents(out io.Writer) io.Writer { return &eventWriter{out: out} }

func (l *lab) parseDense() error {
	reports := 0
	path, err := l.writeLog(func(file *sizedWriter) {
		w := newLogWriter(file, 1)
		for ; file.size < 100*megabyte; reports++ {
			w.racyTest(reports % distinctRaces)
		}
		w.finish()
	})
	if err != nil {
		return err
	}
	took, err := medians(l.parse(path, reports, distinctRaces), grep(path, reports), panicparse(path, reports))
	if err != nil {
		return err
	}
	ours, grepped, peer := took[0], took[1], took[2]
	figure{"100 MB of reports: throughput against panicparse", ratio(peer, ours), "x", compared(ours, peer)}.atLeast(4)
	figure{"100 MB of reports: time against grep -c", ratio(ours, grepped), "x", compared(ours, grepped)}.atMost(20)
	return l.parseMemory("100 MB of reports", path)
}

// parseDistinct is the worst case: no stack and no fingerprint ever repeats.
func (l *lab) parseDistinct() error {
	reports := 0
	path, err := l.writeLog(func(file *sizedWriter) { reports = writeDistinct(file, 100*megabyte) })
	if err != nil {
		return err
	}
	ours := command(fmt.Sprint(reports, " conflicts, "), "; 0 problems", l.binary, "parse", path)
	took, err := medians(ours, grep(path, reports))
	if err != nil {
		return err
	}
	const what = "100 MB of reports, all distinct"
	figure{what + ": time against grep -c", ratio(took[0], took[1]), "x", compared(took[0], took[1])}.show()
	return l.parseMemory(what, path)
}

func (l *lab) parseOrdinary(what string, limit float64, test func(*logWriter), wrap func(io.Writer) io.Writer) error {
	path, err := l.writeLog(func(file *sizedWriter) {
		w := newLogWriter(wrap(file), 1)
		for race := range sparseReports {
			for file.size < (race+1)*100*megabyte/sparseReports {
				test(w)
			}
			w.racyTest(race)
		}
		w.finish()
	})
	if err != nil {
		return err
	}
	return l.againstGrep(what, limit, path, l.parse(path, sparseReports, sparseReports), grep(path, sparseReports))
}

func (l *lab) parseTSan(what string, limit float64, wrap func(io.Writer) io.Writer) error {
	reports := 0
	path, err := l.writeLog(func(file *sizedWriter) {
		for w := newLogWriter(wrap(file), 1); file.size < 100*megabyte; reports++ {
			w.tsanReport(reports % distinctRaces)
		}
	})
	if err != nil {
		return err
	}
	grepped := command(fmt.Sprint(reports), "", "grep", "-c", "WARNING: ThreadSanitizer", path)
	return l.againstGrep(what, limit, path, l.parse(path, reports, distinctRaces), grepped)
}

func (l *lab) againstGrep(what string, limit float64, path string, ours, grepped side) error {
	took, err := medians(ours, grepped)
	if err != nil {
		return err
	}
	figure{what + ": time against grep -c", ratio(took[0], took[1]), "x", compared(took[0], took[1])}.atMost(limit)
	return l.parseMemory(what, path)
}

func (l *lab) parseLongLine() error {
	path, err := l.writeLog(func(file *sizedWriter) { writeLongLine(file) })
	if err == nil {
		_, err = l.parse(path, 1, 1)()
	}
	if err != nil {
		return err
	}
	return l.parseMemory("a 100 MB line", path)
}

// parseGrowth compares a log of 5,000 numbered results with one of ten times as many.
func (l *lab) parseGrowth(what, heading, result string) error {
	var sides []side
	for _, count := range []int{5000, 50_000} {
		var log strings.Builder
		for i := range count {
			fmt.Fprintf(&log, result, i)
		}
		path := l.path(fmt.Sprint(count, ".log"))
		if err := os.WriteFile(path, []byte(heading+log.String()), 0o600); err != nil {
			return err
		}
		sides = append(sides, command("", "0 problems", l.binary, "parse", path))
	}
	took, err := medians(sides...)
	if err == nil {
		figure{"5,000 to 50,000 " + what + ": time", ratio(took[1], took[0]), "x", compared(took[1], took[0])}.atMost(15)
	}
	return err
}

// sizedWriter counts what reaches a file, which a wrapper makes more than what was logged.
type sizedWriter struct {
	*bufio.Writer
	size int
}

func (w *sizedWriter) Write(text []byte) (int, error) {
	w.size += len(text)
	return w.Writer.Write(text)
}

// writeLog replaces the last log. It is synced, so that no side runs beside its write-back.
func (l *lab) writeLog(write func(*sizedWriter)) (string, error) {
	file, err := os.Create(l.path("parse.log"))
	if err != nil {
		return "", err
	}
	out := &sizedWriter{Writer: bufio.NewWriterSize(file, 1<<20)}
	write(out)
	return file.Name(), errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (l *lab) parse(path string, conflicts, distinct int) side {
	return command(fmt.Sprint(conflicts, " conflict"), fmt.Sprintf(", %d distinct; 0 problems", distinct), l.binary, "parse", path)
}

func grep(path string, reports int) side {
	return command(fmt.Sprint(reports), "", "grep", "-c", "DATA RACE", path)
}

func (l *lab) parseMemory(what, path string) error {
	parse := exec.Command(l.binary, "parse", path)
	peak, err := runWatchingMemory(parse)
	if err == nil {
		figure{what + ": memory", peak, " MB", ""}.atMost(100)
	}
	return err
}
