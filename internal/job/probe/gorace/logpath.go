package gorace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const reportRule = "==================\n"

var testFrame = lazyregexp.New(`(?m)^  \S+?\.(Test[^\s.(]*)[.(]`)

// showReportsBefore brings the reports that went to the binary's folder back into its output, in front
// of the line that says that they failed a test.
func (s *sighting) showReportsBefore(line string, out *output) {
	if !strings.HasSuffix(line, raceFailure) && !strings.Contains(line, "--- FAIL: ") && line != "FAIL" && line != raceOutside {
		return
	}
	s.eachReportFile(func(name, text string) {
		for {
			report := nextReport(text[s.Shown[name]:])
			if report == "" || ofLaterTest(report, out.tally) {
				return
			}
			s.show(name, report, out)
		}
	})
}

// finishReports shows what is left, and puts the files where the user's log_path asks for them.
func (s *sighting) finishReports(out *output) {
	s.eachReportFile(func(name, text string) {
		s.show(name, text[s.Shown[name]:], out)
		if s.Options.LogPath() == "" {
			return
		}
		_, suffix, _ := strings.Cut(name, ".")
		path := probe.From(s.Dir, s.Options.LogPath()) + "." + suffix
		if os.MkdirAll(filepath.Dir(path), 0o750) == nil && os.WriteFile(path, []byte(text), 0o600) == nil {
			s.LogFiles = append(s.LogFiles, path)
		}
	})
}

func (s *sighting) eachReportFile(use func(name, text string)) {
	entries, _ := os.ReadDir(s.dir().reports())
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(s.dir().reports(), entry.Name()))
		if err != nil {
			s.Unread = true
		} else if len(text) >= s.Shown[entry.Name()] {
			use(entry.Name(), string(text))
		}
	}
}

func (s *sighting) show(name, text string, out *output) {
	s.Shown[name] += len(text)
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
