package listing

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// NewJSON returns a Writer of one document with "conflicts" and "problems". Each conflict is
// written as it comes, so memory does not grow with the log.
func NewJSON(out io.Writer) Writer {
	return &jsonWriter{out: bufio.NewWriter(out), problems: []problem{}}
}

type jsonWriter struct {
	out      *bufio.Writer
	started  bool
	problems []problem
}

const jsonOpening = "{\n  \"conflicts\": ["

func (w *jsonWriter) Conflict(log string, conflict parsers.Conflict) error {
	lead := ","
	if !w.started {
		lead, w.started = jsonOpening, true
	}
	return w.write(lead+"\n    ", "    ", struct {
		Fingerprint string `json:"fingerprint"`
		Title       string `json:"title"`
		Log         string `json:"log"`
		parsers.Conflict
	}{triage.Fingerprint(conflict), triage.Title(conflict), log, conflict})
}

func (w *jsonWriter) Summary(log string, summary parsers.Summary) {
	w.problems = appendProblems(w.problems, log, summary)
}

func (w *jsonWriter) Close() error {
	lead := "\n  "
	if !w.started {
		lead = jsonOpening
	}
	if err := w.write(lead+"],\n  \"problems\": ", "  ", w.problems); err != nil {
		return err
	}
	_, _ = w.out.WriteString("\n}\n")
	return w.out.Flush()
}

func (w *jsonWriter) write(lead, indent string, value any) error {
	text := bytes.NewBufferString(lead)
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// GitHub's runner obeys "##[" anywhere in a line. In JSON it can only be inside a string.
	safe := bytes.ReplaceAll(bytes.TrimSuffix(text.Bytes(), []byte("\n")), []byte("##["), []byte(`#\u0023[`))
	_, err := w.out.Write(safe)
	return err
}
