package testenv

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
)

// CleanLog is the output of a Go test that passed.
const CleanLog = "=== RUN   TestPush\n--- PASS: TestPush (0.01s)\nPASS\nok  \texample.com/shop/queue\t1.020s\n"

// RaceLog returns the output of one Go process that reported a race in each of the named
// functions. Each is at queue/ring.go:41.
func RaceLog(functions ...string) string {
	var log string
	for _, function := range functions {
		log += fmt.Sprintf(`==================
WARNING: DATA RACE
Write at 0x00c000012340 by goroutine 8:
  example.com/shop/queue.%[1]s()
      /build/shop/queue/ring.go:41 +0x44

Previous read at 0x00c000012340 by goroutine 7:
  example.com/shop/queue.Len()
      /build/shop/queue/ring.go:60 +0x30

Goroutine 8 (running) created at:
  example.com/shop/queue.TestPush()
      /build/shop/queue/ring_test.go:14 +0x90

Goroutine 7 (finished) created at:
  example.com/shop/queue.TestPush()
      /build/shop/queue/ring_test.go:12 +0x60
==================
`, function)
	}
	return log + fmt.Sprintf("Found %d data race(s)\n", len(functions))
}

// ScriptRecord returns the record.json that another script would write for CleanLog, with changes.
func ScriptRecord(changes map[string]any) string {
	record := map[string]any{
		"run_id": "ci-1", "commit": "3f9d0b2", "toolchain": "go-1.26", "detector": "go-race",
		"test_target": "./queue", "workload_profile": "drain", "result": "passed", "exit_code": 0,
		"race_count": 0, "first_conflict": "", "artifact_path": "output.log",
		"started_at": "2024-12-01T09:00:00Z", "duration_ms": 5120, "redaction_status": "complete",
	}
	maps.Copy(record, changes)
	text, err := json.Marshal(record)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Zip packs each text under its name.
func Zip(t testing.TB, files map[string]string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		member, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(member, files[name])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// TarGz is Zip for a tar.gz.
func TarGz(t testing.TB, files map[string]string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(files[name]))})
		if err == nil {
			_, err = io.WriteString(archive, files[name])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return Gzip(t, packed.String())
}

// Gzip compresses a text.
func Gzip(t testing.TB, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}
