package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	megabyte = 1_000_000
	// rounds is how often the sides of a comparison take turns. The median of each counts.
	rounds = 5
	// distinctRaces is how many fingerprints a dense log has.
	distinctRaces = 500
	sparseReports = 10
)

func benchParse(l *lab) error {
	return errors.Join(
		l.parseDense(),
		l.parseOrdinary("500 MB of test output", 4, func(out io.Writer) io.Writer { return out }),
		l.parseOrdinary("500 MB of go test -json", 10, func(out io.Writer) io.Writer { return &eventWriter{out: out} }),
		l.parseLongLine(),
	)
}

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

func (l *lab) parseOrdinary(what string, limit float64, wrap func(io.Writer) io.Writer) error {
	path, err := l.writeLog(func(file *sizedWriter) {
		w := newLogWriter(wrap(file), 1)
		for race := range sparseReports {
			for file.size < (race+1)*500*megabyte/sparseReports {
				w.passingTest()
			}
			w.racyTest(race)
		}
		w.finish()
	})
	if err != nil {
		return err
	}
	took, err := medians(l.parse(path, sparseReports, sparseReports), grep(path, sparseReports))
	if err != nil {
		return err
	}
	figure{what + ": time against grep -c", ratio(took[0], took[1]), "x", compared(took[0], took[1])}.atMost(limit)
	return l.parseMemory(what, path)
}

func (l *lab) parseLongLine() error {
	path, err := l.writeLog(func(file *sizedWriter) {
		w := newLogWriter(file, 1)
		for file.size < 100*megabyte {
			w.printf("%016x ", w.random.Uint64())
		}
		w.printf("\n")
		w.racyTest(0)
	})
	if err == nil {
		_, err = l.parse(path, 1, 1)()
	}
	if err != nil {
		return err
	}
	return l.parseMemory("a 100 MB line", path)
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

// side does its work once, checks the result, and returns the time that the work took.
type side func() (time.Duration, error)

func medians(sides ...side) ([]time.Duration, error) {
	times := make([][]time.Duration, len(sides))
	for range rounds {
		for i, run := range sides {
			took, err := run()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	var middle []time.Duration
	for _, all := range times {
		middle = append(middle, percentile(all, 50))
	}
	return middle, nil
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func compared(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.0f ms and %.0f ms", milliseconds(ours), milliseconds(theirs))
}

func (l *lab) parse(path string, conflicts, distinct int) side {
	return command(fmt.Sprintf(", %d distinct; 0 problems", distinct), fmt.Sprintf("%d conflict", conflicts), l.binary, "parse", path)
}

func grep(path string, reports int) side {
	return command("", fmt.Sprint(reports), "grep", "-c", "DATA RACE", path)
}

// command is a side whose last line must have that start and end.
func command(end, start string, words ...string) side {
	return func() (time.Duration, error) {
		began := time.Now()
		output, err := exec.Command(words[0], words[1:]...).Output()
		took := time.Since(began)
		lines := slices.Collect(bytes.Lines(append([]byte("\n"), output...)))
		last := strings.TrimSpace(string(lines[len(lines)-1]))
		if err != nil || !strings.HasPrefix(last, start) || !strings.HasSuffix(last, end) {
			return 0, errors.Join(fmt.Errorf("%s ended with %q, and not with %q", words[0], last, start+end), err)
		}
		return took, nil
	}
}

func (l *lab) parseMemory(what, path string) error {
	return nil
}
