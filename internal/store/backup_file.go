package store

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A backup is a tar in one zstd frame: its head, the database, the logs as a data folder has them, and its end.
const (
	backupFormat   = 1
	backupHeadName = "racedesk-backup.json"
	backupEndName  = "racedesk-backup-end.json"
	maxBackupNote  = 64 << 10
	// tarPadding fills the last block of an entry, and adds the two that end a tar.
	tarPadding = 3 * 512
)

var (
	errBackupCut     = errors.New("the backup is cut short: its end is missing")
	errBackupForeign = errors.New("this is not a racedesk backup")
)

func backupDamaged(cause any) error { return fmt.Errorf("the backup is damaged (%v)", cause) }

type backupHead struct {
	Format         int       `json:"format"`
	DatabaseFormat int       `json:"database_format"`
	Racedesk       string    `json:"racedesk"`
	TakenAt        time.Time `json:"taken_at"`
}

type backupEnd struct {
	Logs     int `json:"logs"`
	LostLogs int `json:"lost_logs"`
	Problems int `json:"database_problems,omitempty"`
	// SHA256 is over the name, size and contents of each entry before the end.
	SHA256 string `json:"sha256"`
}

// BackupSummary describes a backup.
type BackupSummary struct {
	TakenAt time.Time
	// Logs counts the sound logs, and LostLogs those that were missing or damaged in the data folder.
	Logs, LostLogs int
	// Problems counts what a check finds wrong with the database's records.
	Problems int
}

// Sound reports whether the backup restores to a consistent folder.
func (b BackupSummary) Sound() bool { return b.LostLogs == 0 && b.Problems == 0 }

func backupLogName(sum string) string { return path.Join("logs", sum[:2], sum+".zst") }

func isBackupLogName(name string) bool {
	sum := strings.TrimSuffix(path.Base(name), ".zst")
	return isLogSum(sum) && name == backupLogName(strings.ToLower(sum))
}

func hashEntry(sum hash.Hash, name string, size int64) {
	_, _ = fmt.Fprintf(sum, "%s %d\n", name, size)
}

type backupWriter struct {
	frame   *zstd.Encoder
	archive *tar.Writer
	sum     hash.Hash
	head    backupHead
}

func newBackupWriter(out io.Writer, head backupHead) (*backupWriter, error) {
	// With no concurrency, nothing is written after a call has returned.
	frame, err := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(logWindow))
	if err != nil {
		return nil, err
	}
	w := &backupWriter{frame: frame, archive: tar.NewWriter(frame), sum: sha256.New(), head: head}
	return w, w.addNote(backupHeadName, head)
}

func (w *backupWriter) add(name string, size int64, contents io.WriterTo) error {
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.head.TakenAt.Truncate(time.Second)}); err != nil {
		return err
	}
	hashEntry(w.sum, name, size)
	_, err := contents.WriteTo(io.MultiWriter(w.archive, w.sum))
	return err
}

func (w *backupWriter) addNote(name string, note any) error {
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return w.add(name, int64(len(text)), bytes.NewReader(text))
}

// finish is the only way to end the frame, so a backup that failed is one that is cut.
func (w *backupWriter) finish(end backupEnd) error {
	end.SHA256 = hex.EncodeToString(w.sum.Sum(nil))
	if err := w.addNote(backupEndName, end); err != nil {
		return err
	}
	if err := w.archive.Close(); err != nil {
		return err
	}
	return w.frame.Close()
}

// VerifyBackup reads a backup to its end, and fails unless it is whole. It takes any format of database.
func VerifyBackup(in io.Reader) (BackupSummary, error) {
	r, err := newBackupReader(in)
	if err != nil {
		return BackupSummary{}, err
	}
	defer r.frame.Close()
	return r.unpack(func(string, io.Reader) error { return nil })
}

type backupReader struct {
	source  *failureNoter
	frame   *zstd.Decoder
	archive *tar.Reader
	sum     hash.Hash
	head    backupHead
}

// failureNoter remembers why a read failed, which tells a failure of the reading from one of its consumer.
type failureNoter struct {
	io.Reader
	failure error
	ended   bool
}

func (n *failureNoter) Read(p []byte) (int, error) {
	count, err := n.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		n.ended = true
	} else if err != nil {
		n.failure = err
	}
	return count, err
}

// newBackupReader reads as far as the head. The caller must close the frame.
func newBackupReader(in io.Reader) (*backupReader, error) {
	r := &backupReader{source: &failureNoter{Reader: in}, sum: sha256.New()}
	buffered := bufio.NewReader(r.source)
	if start, err := buffered.Peek(len(zstdMagic)); !bytes.HasPrefix(zstdMagic, start) {
		return nil, errBackupForeign
	} else if len(start) == 0 && r.source.ended {
		return nil, errors.New("the backup is empty")
	} else if err != nil {
		return nil, r.explain(io.ErrUnexpectedEOF)
	}
	var err error
	if r.frame, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64*logWindow)); err != nil {
		return nil, err
	}
	if err := r.readHead(); err != nil {
		r.frame.Close()
		return nil, err
	}
	return r, nil
}

func (r *backupReader) readHead() error {
	text := &failureNoter{Reader: r.frame}
	r.archive = tar.NewReader(text)
	entry, err := r.archive.Next()
	if text.failure != nil {
		return r.explain(text.failure)
	}
	if err != nil || entry.Name != backupHeadName {
		return errBackupForeign
	}
	hashEntry(r.sum, entry.Name, entry.Size)
	if err := r.readNote(io.TeeReader(r.archive, r.sum), &r.head); err != nil {
		return err
	}
	if r.head.Format > backupFormat {
		return r.tooNew()
	}
	return nil
}

func (r *backupReader) tooNew() error {
	return fmt.Errorf("the backup was made by a newer racedesk (%.40s): upgrade this one", r.head.Racedesk)
}

func (r *backupReader) readNote(entry io.Reader, note any) error {
	text, err := io.ReadAll(io.LimitReader(entry, maxBackupNote))
	if err == nil {
		err = json.Unmarshal(text, note)
	}
	return r.explain(err)
}

func (r *backupReader) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case r.source.failure != nil:
		return fmt.Errorf("the backup broke off: %w", r.source.failure)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errBackupCut
	}
	return backupDamaged(err)
}

// unpack gives take the database and then each log. Their names are known to be those of a data folder,
// but their contents are known to be right only once it has returned nil.
func (r *backupReader) unpack(take func(name string, contents io.Reader) error) (BackupSummary, error) {
	for first := true; ; first = false {
		entry, err := r.archive.Next()
		if err != nil {
			return BackupSummary{}, r.explain(err)
		}
		if !first && entry.Name == backupEndName {
			return r.readEnd()
		}
		if expected := first && entry.Name == databaseName || !first && isBackupLogName(entry.Name); !expected || entry.Typeflag != tar.TypeReg {
			return BackupSummary{}, backupDamaged(fmt.Sprintf("%.100q does not belong in it", entry.Name))
		}
		hashEntry(r.sum, entry.Name, entry.Size)
		contents := &failureNoter{Reader: io.TeeReader(r.archive, r.sum)}
		if err = take(entry.Name, contents); err == nil {
			_, err = io.Copy(io.Discard, contents)
		}
		if err != nil {
			return BackupSummary{}, cmp.Or(r.explain(contents.failure), err)
		}
	}
}

func (r *backupReader) readEnd() (BackupSummary, error) {
	var end backupEnd
	if err := r.readNote(r.archive, &end); err != nil {
		return BackupSummary{}, err
	}
	// The frame's own checksum comes after the padding of the tar.
	if rest, err := io.Copy(io.Discard, io.LimitReader(r.frame, maxBackupNote)); err != nil {
		return BackupSummary{}, r.explain(err)
	} else if rest > tarPadding {
		return BackupSummary{}, backupDamaged("it goes on after its end")
	}
	if end.SHA256 != hex.EncodeToString(r.sum.Sum(nil)) {
		return BackupSummary{}, backupDamaged("its checksum is wrong")
	}
	return BackupSummary{TakenAt: r.head.TakenAt, Logs: end.Logs, LostLogs: end.LostLogs, Problems: end.Problems}, nil
}
