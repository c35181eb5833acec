package brief

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/text"
)

const maxTextSize = 512 << 10

// ReadText reads a document or an answer, in UTF-8 or with the byte order mark of UTF-16.
func ReadText(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(text.Reader(file), maxTextSize+1))
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF")):
		return "", fmt.Errorf("%s is not text: save it as Markdown or plain text in UTF-8", name)
	case len(data) > maxTextSize:
		return "", fmt.Errorf("%s is longer than %d KiB", name, maxTextSize>>10)
	case len(bytes.TrimSpace(data)) == 0:
		return "", fmt.Errorf("%s is empty", name)
	}
	return string(bytes.ToValidUTF8(data, []byte("\ufffd"))), nil
}

// DefaultKeyFile lies outside every clone, so that the key cannot be committed by accident.
func DefaultKeyFile() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w: name a file for the masking key with --key", err)
	}
	dir = filepath.Join(dir, "racedesk")
	return filepath.Join(dir, "mask-key.json"), os.MkdirAll(dir, 0o700)
}
