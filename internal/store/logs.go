package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/system/atomicfile"
)

const logWindow = 1 << 20

var logEncoders = sync.Pool{New: func() any {
	// It cannot fail with these options. The default level would be a quarter of an upload's work.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(logWindow), zstd.WithZeroFrames(true))
	return encoder
}}

func (s *Store) scratchDir() string { return filepath.Join(s.dir, "tmp") }

func (s *Store) logPath(sum string) string {
	return filepath.Join(s.dir, "logs", sum[:2], sum+".zst")
}

// prepareLogs clears away what uploads left when a server died. It makes all the folders of logs
// now, so that no upload has to make one durable.
func (s *Store) prepareLogs() error {
	if err := errors.Join(os.MkdirAll(s.scratchDir(), 0o700), os.MkdirAll(s.unfiledDir(), 0o700)); err != nil {
		return err
	}
	// The folder itself stays, because a full disk may have no room for a new one.
	left, err := os.ReadDir(s.scratchDir())
	for _, entry := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.scratchDir(), entry.Name())))
	}
	if err != nil {
		return err
	}
	logs := filepath.Join(s.dir, "logs")
	for i := range 256 {
		if err := os.MkdirAll(filepath.Join(logs, fmt.Sprintf("%02x", i)), 0o700); err != nil {
			return err
		}
	}
	return errors.Join(s.syncPath(logs), s.syncPath(s.dir))
}

func (s *Store) syncPath(path string) error {
	if s.skipSyncs {
		return nil
	}
	return atomicfile.Sync(path)
}

// ScratchFile returns a new file on the data folder's disk, which the caller must remove.
func (s *Store) ScratchFile() (*os.File, error) {
	file, err := os.CreateTemp(s.scratchDir(), "")
	// A folder named tmp is the first that someone in need of space removes.
	if errors.Is(err, fs.ErrNotExist) && os.Mkdir(s.scratchDir(), 0o700) == nil {
		return os.CreateTemp(s.scratchDir(), "")
	}
	return file, err
}

// LogWriter takes the text of one log. Close it, Keep it, say that it is Filed or Withdraw it, and in any case Discard it.
type LogWriter struct {
	store   *Store
	file    *os.File
	encoder *zstd.Encoder
	hash    hash.Hash
	size    int64
	// held is the hash that the sweep spares for this writer.
	held string
	// isNew says that the log had no file when this writer came to keep it.
	isNew bool
}

// NewLog starts a log.
func (s *Store) NewLog() (*LogWriter, error) {
	file, err := s.ScratchFile()
	if err != nil {
		return nil, s.noteWrite(err)
	}
	encoder := logEncoders.Get().(*zstd.Encoder)
	encoder.Reset(file)
	return &LogWriter{store: s, file: file, encoder: encoder, hash: sha256.New()}, nil
}

func (w *LogWriter) Write(text []byte) (int, error) {
	w.hash.Write(text)
	w.size += int64(len(text))
	return w.encoder.Write(text)
}

// Close ends the text. Calling it again does nothing.
func (w *LogWriter) Close() error {
	if w.encoder == nil {
		return nil
	}
	err := errors.Join(w.encoder.Close(), w.file.Close())
	w.encoder.Reset(nil)
	logEncoders.Put(w.encoder)
	w.encoder = nil
	return w.store.noteWrite(err)
}

// SHA256 returns the hash of the text, by which OpenLog finds it.
func (w *LogWriter) SHA256() string { return hex.EncodeToString(w.hash.Sum(nil)) }

// Size returns the length of the text.
func (w *LogWriter) Size() int64 { return w.size }

// Keep makes the log durable. It must come before the transaction that refers to the log.
func (w *LogWriter) Keep() error { return w.store.noteWrite(w.keep()) }

func (w *LogWriter) keep() error {
	if err := w.hold(); err != nil {
		return err
	}
	path := w.store.logPath(w.SHA256())
	if err := w.store.syncPath(w.file.Name()); err != nil {
		return err
	}
	// Windows does not replace a copy that is being read.
	if err := rename(w.file.Name(), path); err != nil && !w.store.hasWholeLog(w.SHA256()) {
		return err
	}
	return w.store.syncPath(filepath.Dir(path))
}

func (s *Store) hasWholeLog(sum string) bool {
	text, err := s.OpenLog(sum)
	if err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, text)
	return errors.Join(err, text.Close()) == nil
}

// Discard removes the log, unless it was kept.
func (w *LogWriter) Discard() {
	_ = w.Close()
	_ = os.Remove(w.file.Name())
	w.letGo()
}

func isLogSum(sum string) bool {
	raw, err := hex.DecodeString(sum)
	return err == nil && len(raw) == sha256.Size
}

// OpenLog returns the text of the log with that SHA-256. Reading it fails at the end, if not before, when it is damaged.
func (s *Store) OpenLog(sum string) (io.ReadCloser, error) {
	if !isLogSum(sum) {
		return nil, fmt.Errorf("log %q was %w", sum, ErrNotFound)
	}
	file, err := os.Open(s.logPath(sum))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damagedLog(sum, errLogMissing)
	}
	if err != nil {
		return nil, fmt.Errorf("a stored log cannot be read: %w", err)
	}
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return logReader{decoder, file, sum, sha256.New()}, nil
}

var (
	errLogMissing = errors.New("its file is missing")
	errLogAltered = errors.New("its file is cut off or altered")
)

func damagedLog(sum string, cause error) error { return &damageError{"the log " + sum, cause} }

type logReader struct {
	decoder *zstd.Decoder
	file    *os.File
	sum     string
	hash    hash.Hash
}

func (r logReader) Read(text []byte) (int, error) {
	n, err := r.decoder.Read(text)
	r.hash.Write(text[:n])
	if _, disk := errors.AsType[*fs.PathError](err); err == nil || disk || errors.Is(err, io.EOF) && hex.EncodeToString(r.hash.Sum(nil)) == r.sum {
		return n, err
	}
	return 0, damagedLog(r.sum, errLogAltered)
}

func (r logReader) Close() error {
	r.decoder.Close()
	return r.file.Close()
}
