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
	text := bytes.Clone(data)
	replaceControls(text)
	return w.Writer.Write(text)
}

func replaceControls(text []byte) {
	const escape = 0x1b
	for i, b := range text {
		if b < ' ' && (b < '\a' || b > '\r') && b != escape {
			text[i] = '?'
		}
	}
}

// TextReader does the same for what is read from r.
func TextReader(r io.Reader) io.Reader { return textReader{r} }

type textReader struct{ io.Reader }

func (r textReader) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	replaceControls(data[:n])
	return n, err
}
