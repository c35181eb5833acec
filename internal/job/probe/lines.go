package probe

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// EachLine passes on each line of a file with its line feed. One that is longer than any the detector
// writes comes in pieces.
func EachLine(path string, visit func(line string)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return ReadLines(file, visit)
}

// ReadLines is EachLine for a reader.
func ReadLines(r io.Reader, visit func(line string)) error {
	reader := bufio.NewReaderSize(r, 1<<16)
	for {
		line, err := reader.ReadSlice('\n')
		if len(line) > 0 {
			visit(string(line))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
