package tsan

import (
	"bufio"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/testenv"
	"github.com/racedesk/racedesk/internal/testenv/fuzzing"
)

func FuzzAReportIsCopiedOnce(f *testing.F) {
	dir := f.TempDir()
	fuzzing.Run(f, []string{
		"out\n==================\nWARNING: ThreadSanitizer: data race (pid=7)\n  Write of size 4\nSUMMARY: ThreadSanitizer: data race\n==================\n" +
			"ThreadSanitizer: Matched 1 suppressions (pid=7):\n1 race:Ring\nmore\n",
	}, func(t *testing.T, text string) {
		testenv.WriteFiles(t, dir, map[string]string{"stderr": text})
		var log strings.Builder
		copier := reportCopier{log: bufio.NewWriter(&log), logged: map[string]int{}}
		for range 2 {
			if err := errors.Join(copier.copy(filepath.Join(dir, "stderr"), false), copier.log.Flush()); err != nil {
				t.Fatal(err)
			}
		}
		if got, want := noticeHeading.FindAllString(log.String(), -1), noticeHeading.FindAllString(text, -1); !slices.Equal(got, want) {
			t.Errorf("copied %q of %q", got, want)
		}
	})
}
