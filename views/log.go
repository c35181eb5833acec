package views

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	logPageLines = 1000
	// logLineBytes keeps a page of the longest lines to a few megabytes.
	logLineBytes = 4096
)

// LogExcerpt is as much of a log as one page shows.
type LogExcerpt struct {
	start int
	lines []logLine
	more  bool
}

type logLine struct {
	number int
	text   string
	// omitted counts the bytes left off the end of a long line.
	omitted int
}

// ReadLogExcerpt reads one page of lines from start on, in bounded memory.
func ReadLogExcerpt(log io.Reader, start int) (LogExcerpt, error) {
	excerpt := LogExcerpt{start: start}
	reader := bufio.NewReaderSize(log, logLineBytes)
	for number := 1; ; number++ {
		line, err := readLogLine(reader, number >= start)
		switch {
		case errors.Is(err, io.EOF):
			return excerpt, nil
		case err != nil:
			return LogExcerpt{}, err
		case len(excerpt.lines) == logPageLines:
			excerpt.more = true
			return excerpt, nil
		case number >= start:
			line.number = number
			excerpt.lines = append(excerpt.lines, line)
		}
	}
}

// readLogLine consumes a line, and returns its beginning if keep is set.
func readLogLine(reader *bufio.Reader, keep bool) (logLine, error) {
	var line logLine
	head, continues, err := reader.ReadLine()
	if err != nil {
		return line, err
	}
	if keep {
		line.text = visible(strings.TrimRight(string(head), "\r"))
	}
	for continues && err == nil {
		var rest []byte
		rest, continues, err = reader.ReadLine()
		line.omitted += len(rest)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

func (e LogExcerpt) span() parsers.LineRange {
	return parsers.LineRange{Start: e.start, End: e.start + len(e.lines) - 1}
}

func logName(log triage.RunLog) string { return visible(log.Name) }
