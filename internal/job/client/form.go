package client

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/racedesk/racedesk/internal/evidence"
)

// Form is the body of an upload, which is made as it is read.
type Form struct {
	ContentType string
	*io.PipeReader
	written chan error
}

// Form starts to pack the upload.
func (u Upload) Form() *Form {
	body, pipe := io.Pipe()
	writer, written := multipart.NewWriter(pipe), make(chan error, 1)
	form := &Form{writer.FormDataContentType(), body, written}
	go func() {
		var err error
		if evidence.IsProof(u.Paths[0]) {
			err = writeProof(writer, u.Paths[0])
		} else {
			err = u.writeForm(writer)
		}
		pipe.CloseWithError(err)
		written <- err
	}()
	return form
}

// Close reports a file that could not be read. It must be called once.
func (f *Form) Close() error {
	_ = f.PipeReader.Close()
	if err := <-f.written; !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return nil
}

// writeForm sends each file as it is and each folder as a tar.gz, so that the server alone
// decides what in a folder is a log.
func (u Upload) writeForm(form *multipart.Writer) error {
	if len(u.Ancestry) > 0 {
		part, err := form.CreateFormFile(evidence.AncestryField, "ancestry.json")
		if err != nil {
			return err
		}
		if err := json.NewEncoder(part).Encode(u.Ancestry); err != nil {
			return err
		}
	}
	for _, path := range u.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		part, err := form.CreateFormFile("log", filepath.Base(path))
		if err != nil {
			return err
		}
		write := writeFile
		if info.IsDir() {
			write = writeFolder
		}
		if err := write(part, path); err != nil {
			return err
		}
	}
	return form.Close()
}

func writeFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

func writeFolder(w io.Writer, dir string) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		return addFile(archive, name, filepath.Join(dir, name))
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// addFile follows a link to a file, as Bazel's folders of logs have them. Whatever else is not a
// file goes as an empty entry, which the server lists as skipped.
func addFile(archive *tar.Writer, name, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeFifo})
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: info.Size()}); err != nil {
		return err
	}
	return writeFile(archive, path)
}
