package main

import (
	"fmt"
	"io"
	"os"

	"github.com/racedesk/racedesk/internal/text/printable"
)

func openOrStdin(stdin io.Reader, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(stdin), nil
	}
	return os.Open(path)
}

func checkTextOrJSON(format string) error {
	if format != "text" && format != "json" {
		return fmt.Errorf("--format must be text or json, not %q", format)
	}
	return nil
}

func printJSON(w io.Writer, value any) error {
	text, err := printable.JSON(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
