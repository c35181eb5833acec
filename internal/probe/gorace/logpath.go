package gorace

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const reportRule = "==================\n"

var testFrame = regexp.MustCompile(`(?m)^  \S+?\.(Test[^\s.(]*)[.(]`)

// reportFiles brings the reports that log_path diverts back into the output of their process.
// The binary writes them to a folder of its own, where no other process's files can be taken for
// them, and they go to the user's log_path when it has ended.
type reportFiles struct {
	dir, logPath string
	// shown counts the bytes of each file that are in the output.
	shown map[string]int
}

func (r *reportFiles) privatePath() string { return filepath.Join(r.dir, filepath.Base(r.logPath)) }

// showBefore puts reports in front of the line that says that they failed a test.
func (r *reportFiles) showBefore(line string, out *output) {
	if !strings.HasSuffix(line, raceFailure) && line != "FAIL" && !strings.HasPrefix(line, "testing: race detected") {
		return
	}
	r.each(func(name, text string) {
		for {
			report := nextReport(text[r.shown[name]:])
			if report == "" || ofLaterTest(report, out.tally) {
				return
			}
			r.show(name, report, out)
		}
	})
}

// finish shows what is left, and leaves the files where the user asked for them.
func (r *reportFiles) finish(out *output) (delivered []string) {
	r.each(func(name, text string) {
		r.show(name, text[r.shown[name]:], out)
		path := filepath.Join(filepath.Dir(r.logPath), name)
		if os.MkdirAll(filepath.Dir(path), 0o750) == nil && os.WriteFile(path, []byte(text), 0o600) == nil {
			delivered = append(delivered, path)
		}
	})
	return delivered
}

func (r *reportFiles) each(use func(name, text string)) {
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if text, err := os.ReadFile(filepath.Join(r.dir, entry.Name())); err == nil && len(text) >= r.shown[entry.Name()] {
			use(entry.Name(), string(text))
		}
	}
}

func (r *reportFiles) show(name, text string, out *output) {
	r.shown[name] += len(text)
	out.Reported = out.Reported || strings.Contains(text, reportTitle)
	out.emit(text)
}

// nextReport returns text up to the end of its first whole report, or "".
func nextReport(text string) string {
	parts := strings.SplitAfterN(text, reportRule, 3)
	if len(parts) < 3 {
		return ""
	}
	return parts[0] + parts[1]
}

// ofLaterTest is true for a report that the binary wrote while its earlier output was still on the way.
func ofLaterTest(report string, seen *tally) bool {
	frames := testFrame.FindAllStringSubmatch(report, -1)
	frames = slices.DeleteFunc(frames, func(frame []string) bool { return frame[1] == "TestMain" })
	return len(frames) > 0 && !slices.ContainsFunc(frames, func(frame []string) bool { return seen.tests[frame[1]] != nil })
}
