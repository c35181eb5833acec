package main

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

// largeUpload is a log that write makes. It returns the number of reports.
type largeUpload struct {
	what  string
	write func(file *sizedWriter) (reports int)
}

var largeUploads = []largeUpload{
	{"a 100 MB line", writeLongLine},
	{"300 MB of reports, all distinct", func(file *sizedWriter) int { return writeDistinct(file, 300*megabyte) }},
	{"1 GiB of test output", func(file *sizedWriter) int { return sparseLog(file, 1<<30-megabyte) }},
	{"go test -json", func(file *sizedWriter) int { return sparseLog(&eventWriter{out: file}, 50*megabyte) }},
	{"UTF-16", func(file *sizedWriter) int {
		return sparseLog(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(file), 100*megabyte)
	}},
	{"JUnit", func(file *sizedWriter) int {
		_, _ = fmt.Fprint(file, xml.Header, `<testsuite name="shop"><testcase name="TestAll"><system-out>`)
		reports := sparseLog(xmlText{file}, 150*megabyte)
		_, _ = fmt.Fprintln(file, "</system-out></testcase></testsuite>")
		return reports
	}},
	{"zstd with a 32 MiB window", func(file *sizedWriter) int {
		packer, _ := zstd.NewWriter(file, zstd.WithWindowSize(32<<20), zstd.WithEncoderLevel(zstd.SpeedFastest))
		defer func() { _ = packer.Close() }()
		return sparseLog(packer, 200*megabyte)
	}},
	{"a zip of 9,999 logs", func(file *sizedWriter) (reports int) {
		archive := zip.NewWriter(file)
		defer func() { _ = archive.Close() }()
		for ; reports < 9999; reports++ {
			member, _ := archive.Create(fmt.Sprint("logs/race.", reports))
			newLogWriter(member, uint64(reports)).racyTest(reports % distinctRaces)
		}
		return reports
	}},
}

func writeLongLine(file *sizedWriter) (reports int) {
	w := newLogWriter(file, 1)
	for file.size < 100*megabyte {
		w.printf("%016x ", w.random.Uint64())
	}
	w.printf("\n")
	w.racyTest(0)
	return 1
}

func writeDistinct(file *sizedWriter, size int) (reports int) {
	for w := newLogWriter(file, 1); file.size < size; reports++ {
		w.racyTest(reports)
	}
	return reports
}

func sparseLog(out io.Writer, size int) (reports int) {
	w := newLogWriter(out, 1)
	for race := range sparseReports {
		w.fill((race + 1) * (size / sparseReports))
		w.racyTest(race)
	}
	w.finish()
	return sparseReports
}

type xmlText struct{ out io.Writer }

func (x xmlText) Write(text []byte) (int, error) { return len(text), xml.EscapeText(x.out, text) }

func benchUploadMemory(l *lab) error {
	for _, upload := range largeUploads {
		if err := l.uploadMemory(upload); err != nil {
			return fmt.Errorf("%s: %w", upload.what, err)
		}
	}
	return nil
}

// uploadMemory gives each upload a server of its own, since a process's peak never falls.
func (l *lab) uploadMemory(upload largeUpload) (err error) {
	var reports int
	path, err := l.writeLog(func(file *sizedWriter) { reports = upload.write(file) })
	if err != nil {
		return err
	}
	data := l.path("upload-memory")
	s, err := l.serve(data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop(), os.RemoveAll(data)) }()
	start := time.Now()
	client, err := l.uploadWithClient(s, path)
	took := time.Since(start)
	if err != nil {
		return err
	}
	uploaded, err := peakMemory(s.process)
	if err := errors.Join(err, s.viewRun(reports)); err != nil {
		return err
	}
	viewed, err := peakMemory(s.process)
	detail := fmt.Sprintf("%.0f MB before its pages were read; stored in %.1f s", uploaded, took.Seconds())
	figure{upload.what + ": the server", viewed, " MB", detail}.atMost(100)
	figure{upload.what + ": the client", client, " MB", ""}.atMost(100)
	return err
}

// uploadWithClient returns the client's peak memory.
func (l *lab) uploadWithClient(s *server, path string) (peak float64, err error) {
	var output bytes.Buffer
	client := exec.Command(l.binary, "upload", "--project", strings.TrimPrefix(inBench, "?project="), path)
	client.Env = append(os.Environ(), "RACEDESK_SERVER="+s.url, "RACEDESK_TOKEN="+adminToken)
	client.Stdout, client.Stderr = &output, &output
	if peak, err = runWatchingMemory(client); client.ProcessState.ExitCode() != 1 || peak == 0 {
		return 0, fmt.Errorf("upload did not end with a failed run: %w: %.500s", err, &output)
	}
	return peak, nil
}

// viewRun reads all that the server shows of its first run.
func (s *server) viewRun(reports int) error {
	answer, err := s.do(http.MethodGet, "/api/v1/runs/1", nil)
	if err == nil {
		err = checkRun(answer, reports)
	}
	for _, path := range []string{"/runs/1", "/api/v1/runs/1/packet", "/runs/1/log", "/api/v1/runs/1/log", "/clusters/1", "/clusters" + inBench} {
		if err == nil {
			_, err = s.do(http.MethodGet, path, nil)
		}
	}
	return err
}
