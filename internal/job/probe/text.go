package probe

import (
	"bytes"
	"io"
)

// AsText replaces the control bytes that no text holds with '?', on their way to w. A log with
// them in it would be refused as a binary file, and its reports with it.
func AsText(w io.Writer) io.Writer { return textWriter{w} }

type textWriter struct{ io.Writer }

func (w textWriter) Write(data []byte) (int, error) {
	const escape = 0x1b
	text := bytes.Clone(data)
	for i, b := range text {
		if b < ' ' && (b < '\a' || b > '\r') && b != escape {
			text[i] = '?'
		}
	}
	return w.Writer.Write(text)
}
