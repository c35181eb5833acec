package released

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readCompressed(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data, err = zstd.DecodeTo(nil, data)
	check(t, err)
	return data
}

func writeCompressed(t *testing.T, path string, data []byte) {
	t.Helper()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	check(t, err)
	check(t, os.WriteFile(path, encoder.EncodeAll(data, nil), 0o600))
}

// packFolder leaves out owners and times, which are those of a machine.
func packFolder(t *testing.T, dir, path string) {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}))
		_, failure := archive.Write(data)
		return errors.Join(err, failure)
	}))
	check(t, archive.Close())
	writeCompressed(t, path, packed.Bytes())
}

func unpackFolder(t *testing.T, path string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for archive := tar.NewReader(bytes.NewReader(readCompressed(t, path))); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		data, failure := io.ReadAll(archive)
		check(t, errors.Join(err, failure))
		file := filepath.Join(dir, entry.Name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600)))
	}
}
