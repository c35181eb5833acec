package bundle

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	byteorder "encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const formType = "multipart/form-data; boundary=edge"

// zstdFrame declares a window of 2^exponent bytes, and holds the text as one raw block.
func zstdFrame(exponent byte, text string) string {
	block := byteorder.LittleEndian.AppendUint32(nil, uint32(len(text))<<3|1)[:3]
	return string(append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (exponent - 10) << 3}, block...)) + text
}

func packed(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var body bytes.Buffer
	if err := write(&body); err != nil {
		t.Fatal(err)
	}
	return body.String()
}

// zipOf has entries that claim what the headers say, and hold nothing.
func zipOf(t testing.TB, headers ...zip.FileHeader) string {
	return packed(t, func(w io.Writer) (err error) {
		archive := zip.NewWriter(w)
		for i := range headers {
			_, failure := archive.CreateRaw(&headers[i])
			err = errors.Join(err, failure)
		}
		return errors.Join(err, archive.Close())
	})
}

func formOf(t testing.TB, files map[string]string) string {
	return packed(t, func(w io.Writer) error {
		form := multipart.NewWriter(w)
		err := form.SetBoundary("edge")
		for name, text := range files {
			part, _ := form.CreateFormFile(logField, name)
			_, failure := io.WriteString(part, text)
			err = errors.Join(err, failure)
		}
		return errors.Join(err, form.Close())
	})
}

// repeated is a body without end.
type repeated struct{ text, rest string }

func (r *repeated) Read(p []byte) (int, error) {
	if r.rest == "" {
		r.rest = r.text
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// read takes a body all the way to its parsed logs.
func read(t *testing.T, body io.Reader, options Options) (*Bundle, []triage.Log, error) {
	dir := t.TempDir()
	options.Limits = cmp.Or(options.Limits, DefaultLimits)
	options.ScratchFile = func() (*os.File, error) { return os.CreateTemp(dir, "") }
	if err := options.Limits.CheckSize(options.Size); err != nil {
		return nil, nil, err
	}
	b, err := Unpack(t.Context(), body, options)
	if err != nil {
		return nil, nil, err
	}
	defer b.Close()
	if err := cmp.Or(b.ReadPolicy(), b.ReadRecord(nil)); err != nil {
		return nil, nil, err
	}
	logs, err := b.ReadLogs(t.Context(), Discard)
	return b, logs, err
}

func expectRefusal(t *testing.T, name string, err error, kind refusal.Kind, says string) {
	t.Helper()
	if !refusal.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Errorf("%s: error %#v, want %d with %q", name, err, kind, says)
	}
}

func TestDeclaredSizeIsCheckedBeforeReading(t *testing.T) {
	log := strings.Repeat("ok\n", 1000)
	tarHead := packed(t, func(w io.Writer) error {
		return tar.NewWriter(w).WriteHeader(&tar.Header{Name: "a.log", Size: 1<<30 + 1})
	})
	for name, test := range map[string]struct {
		start string
		size  int64
	}{
		"any body":  {"", 2 << 30},
		"a log":     {log, 1<<30 + 1},
		"tar entry": {tarHead + log, 0},
	} {
		body := io.MultiReader(strings.NewReader(test.start), iotest.ErrReader(errors.New("it was read on")))
		_, _, err := read(t, body, Options{Size: test.size})
		expectRefusal(t, name, err, refusal.TooLarge, "larger than 1024 MiB")
	}
}

func TestBombsWithoutEndStopAtTheLimit(t *testing.T) {
	limits := Limits{Bytes: 1 << 20, Files: 20, Depth: 6}
	blank := strings.Repeat("\n", 1<<16)
	padding := testenv.Gzip(t, string(make([]byte, 1<<16)))
	part := "--edge\r\nContent-Disposition: form-data; name=log\r\n\r\nx\r\n"
	for name, test := range map[string]struct{ start, then, kind, says string }{
		"text":              {then: blank, says: "larger than 1 MiB"},
		"gzip":              {then: testenv.Gzip(t, blank), says: "larger than 1 MiB"},
		"empty gzip":        {then: testenv.Gzip(t, ""), says: "larger than 1 MiB"},
		"gzip in gzip":      {then: testenv.Gzip(t, testenv.Gzip(t, blank)), says: "larger than 1 MiB"},
		"zstd":              {then: string(zstd.EncodeTo(nil, []byte(blank))), says: "larger than 1 MiB"},
		"padding after tar": {start: testenv.TarGz(t, map[string]string{"a.log": blank}), then: padding, says: "larger than 1 MiB"},
		"zip":               {start: "PK\x03\x04", then: blank, says: "larger than 1 MiB"},
		"parts":             {then: part, kind: formType, says: "more than 20 files"},
		"ancestry":          {then: strings.Replace(part, "=log", "=ancestry", 1), kind: formType, says: "more than 20 files"},
	} {
		body := io.MultiReader(strings.NewReader(test.start), &repeated{text: test.then})
		_, _, err := read(t, body, Options{ContentType: test.kind, Limits: limits})
		expectRefusal(t, name, err, refusal.TooLarge, test.says)
	}
}

func TestAncestryLeavesTheLimitToTheLogs(t *testing.T) {
	log := testenv.RaceLog("Push")
	body := "--edge\r\nContent-Disposition: form-data; name=ancestry\r\n\r\n[]\r\n" + formOf(t, map[string]string{"a.log": log, "b.log": log})
	if _, _, err := read(t, strings.NewReader(body), Options{ContentType: formType, Limits: Limits{Bytes: 1 << 20, Files: 2, Depth: 6}}); err != nil {
		t.Error(err)
	}
}

func TestArchivesThatWouldTakeMemoryOrTimeAreRefused(t *testing.T) {
	log := testenv.RaceLog("Push")
	longNames := make([]zip.FileHeader, 80)
	for i := range longNames {
		longNames[i].Name = strings.Repeat("n", 60_000)
	}
	half, shared := zip.FileHeader{UncompressedSize64: 600 << 20}, zip.FileHeader{CompressedSize64: 150}
	for name, test := range map[string]struct {
		body, says string
		kind       refusal.Kind
	}{
		"large window":       {zstdFrame(27, log), "without --long", refusal.TooLarge},
		"later large window": {zstdFrame(20, log) + zstdFrame(25, log), "without --long", refusal.TooLarge},
		"nested windows":     {zstdFrame(25, zstdFrame(25, log)), "without --long", refusal.TooLarge},
		"long directory":     {zipOf(t, longNames...), "list of files", refusal.TooLarge},
		"sizes that add up":  {zipOf(t, half, half), "larger than 1024 MiB", refusal.TooLarge},
		"bomb behind a mark": {"\uFEFF" + zstdFrame(20, log), "binary", refusal.Invalid},
		"shared data":        {zipOf(t, shared, shared), "overlap", refusal.Malformed},
	} {
		_, _, err := read(t, strings.NewReader(test.body), Options{})
		expectRefusal(t, name, err, test.kind, test.says)
	}
	if _, logs, err := read(t, strings.NewReader(zstdFrame(25, zstdFrame(23, log))), Options{}); err != nil || len(logs[0].Reports) != 1 {
		t.Errorf("the largest windows that are allowed gave %+v, %v", logs, err)
	}
}

func TestNamesNeverBecomePaths(t *testing.T) {
	outside := t.TempDir()
	files := map[string]string{}
	for i, name := range []string{filepath.Join(outside, "a.log"), "../../" + filepath.Base(outside) + "/b.log", `..\..\c.log`, "../admin-token"} {
		files[name] = testenv.RaceLog(fmt.Sprint("Push", i))
	}
	for kind, body := range map[string]string{"zip": testenv.Zip(t, files), "tar": testenv.TarGz(t, files), formType: formOf(t, files)} {
		b, logs, err := read(t, strings.NewReader(body), Options{ContentType: kind})
		if err != nil || len(logs) != len(files) {
			t.Fatalf("%s: logs %+v, error %v", kind, logs, err)
		}
		for _, log := range b.RunLogs {
			if !fs.ValidPath(log.Name) {
				t.Errorf("%s: a log is called %q", kind, log.Name)
			}
		}
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("an upload wrote outside its spool: %v", written)
	}
}

func FuzzUnpack(f *testing.F) {
	files := map[string]string{"out/record.json": testenv.ScriptRecord(nil), "../output.log": testenv.CleanLog}
	zipped, tarred := testenv.Zip(f, files), testenv.TarGz(f, files)
	plainTar := packed(f, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		err := archive.WriteHeader(&tar.Header{Name: strings.Repeat("long/", 80) + "a.zip", Size: int64(len(zipped))})
		_, failure := io.WriteString(archive, zipped)
		return errors.Join(err, failure, archive.WriteHeader(&tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "/a"}), archive.Close())
	})
	seeds := []string{
		testenv.CleanLog, zipped, tarred, plainTar, zstdFrame(10, zipped), string(zstd.EncodeTo(nil, []byte(plainTar))),
		testenv.Zip(f, map[string]string{"a.tgz": tarred, "b.zip": zipped}), formOf(f, map[string]string{"a.zip": zipped}),
	}
	dir := f.TempDir()
	limits := Limits{Bytes: 2 * spoolMemory, Files: 8, Depth: 4}
	fuzzing.Run(f, seeds, func(t *testing.T, body string) {
		options := Options{Limits: limits, ScratchFile: func() (*os.File, error) { return os.CreateTemp(dir, "") }}
		if strings.HasPrefix(body, "--edge") {
			options.ContentType = formType
		}
		u := newUnpacker(t.Context(), options)
		defer u.spool.close()
		if err := u.body(strings.NewReader(body)); err != nil {
			if refusal.From(err) == nil {
				t.Fatalf("bad input is taken for a fault of the server: %#v", err)
			}
			return
		}
		var total int64
		for _, unpacked := range u.files {
			size, err := io.Copy(io.Discard, unpacked.open())
			if total += size; err != nil || size != unpacked.size || unpacked.name != "" && !fs.ValidPath(unpacked.name) {
				t.Errorf("%q has %d of its %d bytes: %v", unpacked.name, size, unpacked.size, err)
			}
		}
		if total > limits.Bytes || len(u.files) > limits.Files {
			t.Errorf("%d files of %d bytes got past the limits", len(u.files), total)
		}
	})
}
