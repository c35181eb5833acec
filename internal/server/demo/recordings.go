package demo

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

//go:embed recorded
var recorded embed.FS

// recording is what racedesk run wrote for one job.
type recording struct {
	record triage.Record
	log    string
}

func readRecording(name string) (r recording, err error) {
	record, err := recorded.ReadFile(path.Join("recorded", name, evidence.RecordFile))
	log, failure := recorded.ReadFile(path.Join("recorded", name, evidence.LogFile))
	if err := errors.Join(err, failure); err != nil {
		return r, err
	}
	r.log = string(log)
	return r, json.Unmarshal(record, &r.record)
}

var packageResult = lazyregexp.New(`^(?:ok  |FAIL|\?   )\texample\.com/shop/(\w+)\t`)

// byPackage cuts the output of go test into what each package printed.
func byPackage(log string) map[string]string {
	outputs, start, end := map[string]string{}, 0, 0
	for line := range strings.Lines(log) {
		end += len(line)
		if match := packageResult.FindStringSubmatch(line); match != nil {
			outputs[match[1]], start = log[start:end], end
		}
	}
	return outputs
}

// goRecording gives the run of all Go packages in which just the named ones raced. Each package is
// a process of its own, so its output can be taken from either recording.
func goRecording(racing []string) (recording, error) {
	clean, err := readRecording("go-clean")
	if err != nil || len(racing) == 0 {
		return clean, err
	}
	racy, err := readRecording("go-racy")
	if err != nil {
		return racy, err
	}
	quiet, reports := byPackage(clean.log), byPackage(racy.log)
	var log strings.Builder
	for _, name := range slices.Sorted(maps.Keys(quiet)) {
		if slices.Contains(racing, name) {
			log.WriteString(reports[name])
		} else {
			log.WriteString(quiet[name])
		}
	}
	racy.log = log.String() + "FAIL\n"
	racy.record.Reruns = slices.DeleteFunc(racy.record.Reruns, func(rerun triage.Rerun) bool {
		return !slices.Contains(racing, path.Base(rerun.Package))
	})
	return racy, nil
}

// digest is needed because record.sh rewrites the paths in a log after its record is made.
func digest(log []byte) string { return fmt.Sprintf("%x", sha256.Sum256(log)) }

// archive packs the recording as a run's folder, with a record that agrees with the log.
func (r recording) archive() (io.Reader, error) {
	var reader evidence.Reader
	if err := reader.Read(evidence.LogFile, strings.NewReader(r.log), io.Discard); err != nil {
		return nil, err
	}
	r.record.LogSHA256 = digest([]byte(r.log))
	verdict := triage.Decide(triage.Evidence{Record: &r.record, Logs: reader.Logs(), Now: r.record.StartedAt})
	r.record.RaceCount, r.record.FirstConflict = verdict.RaceCount, verdict.FirstConflict
	record, err := json.Marshal(r.record)
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, file := range [][2]string{{evidence.RecordFile, string(record)}, {evidence.LogFile, r.log}, {evidence.PolicyFile, policy}} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o600, Size: int64(len(file[1]))}))
		_, failure := io.WriteString(archive, file[1])
		err = errors.Join(err, failure)
	}
	return &packed, errors.Join(err, archive.Close())
}
