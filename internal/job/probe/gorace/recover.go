package gorace

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// parsed is what a log or a transcript holds.
type parsed struct {
	conflicts []parsers.Conflict
	summary   parsers.Summary
}

func parseFile(path string) (parsed, error) {
	file, err := os.Open(path)
	if err != nil {
		return parsed{}, err
	}
	defer func() { _ = file.Close() }()
	conflicts, summary, err := parsers.Parse(file)
	reported := slices.DeleteFunc(conflicts, func(c parsers.Conflict) bool { return c.Unreported })
	return parsed{reported, summary}, err
}

// WriteReports adds to the log what went wrong out of the console's sight: go test keeps the
// output of a package that passed to itself, and a script may send it anywhere.
func (p *goProbe) WriteReports(log io.Writer) error {
	var err error
	if p.sightings, err = readAll[sighting](p.job.Scratch, sightingExtension); err != nil {
		return err
	}
	p.readNamed()
	p.readChildren()

	var shown *console
	var recovered bytes.Buffer
	for _, s := range p.sightings {
		if _, err := os.Stat(s.transcript()); err != nil || s.uneventful() {
			continue
		}
		if p.troubled[s], err = parseFile(s.transcript()); err != nil {
			return err
		}
		if shown == nil {
			if shown, err = readConsole(p.job.Log); err != nil {
				return err
			}
		}
		if err := shown.complete(&recovered, s, p.troubled[s]); err != nil {
			return err
		}
	}
	if err := p.dropEchoes(shown); err != nil {
		return err
	}
	p.recoverFromChildren(&recovered, shown)
	if _, err := recovered.WriteTo(log); err != nil {
		return err
	}
	if err := p.writeHiddenHits(log); err != nil {
		return err
	}
	return p.writeStrayReports(log)
}

// writeHiddenHits adds the counts of natively suppressed reports that the log lacks.
func (p *goProbe) writeHiddenHits(log io.Writer) error {
	lacking := map[string]int{}
	for _, s := range p.sightings {
		if _, err := os.Stat(s.transcript()); err != nil || s.Options["suppressions"] == "" {
			continue
		}
		own, err := parseFile(s.transcript())
		if err != nil {
			return err
		}
		for _, hit := range own.summary.SuppressionHits {
			lacking[hit.Rule] += hit.Count
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	shown, err := parseFile(p.job.Log)
	for _, hit := range shown.summary.SuppressionHits {
		lacking[hit.Rule] -= hit.Count
	}
	for _, rule := range slices.Sorted(maps.Keys(lacking)) {
		if n := lacking[rule]; n > 0 && err == nil {
			_, err = fmt.Fprintf(log, "racedesk: the console did not show this count\nThreadSanitizer: Matched %d suppressions (pid=0):\n%[1]d %s\n", n, rule)
		}
	}
	return err
}

func (s *sighting) uneventful() bool {
	return s.Ended && s.Status == 0 && !s.Tally.Reported && (s.Tally.Finished || !s.Build.Test)
}

// console is what the log already holds.
type console struct {
	parsed
	// unclaimed counts, by fingerprint, the reports that no process has been found for yet.
	unclaimed map[string]int
}

func readConsole(path string) (*console, error) {
	log, err := parseFile(path)
	shown := &console{parsed: log, unclaimed: map[string]int{}}
	for _, conflict := range log.conflicts {
		shown.unclaimed[triage.Fingerprint(conflict)]++
	}
	return shown, err
}

// complete writes what the console lacks of one process, so that each report is in the log once.
func (c *console) complete(log io.Writer, s *sighting, own parsed) error {
	missing, failures := c.claim(own.conflicts), c.missingFailures(own.summary)
	problemMissing := len(own.summary.Problems) > 0 && len(c.summary.Problems) == 0
	if len(missing) == 0 && len(failures) == 0 && !problemMissing {
		return nil
	}

	text, err := os.ReadFile(s.transcript())
	if err != nil {
		return err
	}
	body := string(text)
	if len(missing) < len(own.conflicts) {
		body = excerpt(body, missing, failures)
	}
	_, err = fmt.Fprintf(log, "racedesk: the console did not show this output of %s\n%s\n%s",
		s.Build.Package, strings.TrimSuffix(body, "\n"), s.closingLine())
	return err
}

// claim returns the conflicts of one process that the console lacks.
func (c *console) claim(conflicts []parsers.Conflict) (missing []parsers.Conflict) {
	for _, conflict := range conflicts {
		if fingerprint := triage.Fingerprint(conflict); c.unclaimed[fingerprint] > 0 {
			c.unclaimed[fingerprint]--
		} else {
			missing = append(missing, conflict)
		}
	}
	return missing
}

func (c *console) missingFailures(own parsers.Summary) []parsers.FailedTest {
	return slices.DeleteFunc(slices.Clone(own.Tests.Failed), func(test parsers.FailedTest) bool {
		return slices.ContainsFunc(c.summary.Tests.Failed, func(shown parsers.FailedTest) bool { return shown.Name == test.Name })
	})
}

// excerpt is for a process of which the console shows a part.
func excerpt(transcript string, conflicts []parsers.Conflict, failures []parsers.FailedTest) string {
	lines := slices.Collect(strings.Lines(transcript))
	var text strings.Builder
	for _, test := range failures {
		if !test.Explained {
			fmt.Fprintf(&text, "--- FAIL: %s (0.00s)\n", test.Name)
		}
	}
	for _, conflict := range conflicts {
		text.WriteString(conflict.Lines.Cut(lines))
	}
	return text.String()
}

// closingLine is the line with which go test ends a package's output, and so names the package.
func (s *sighting) closingLine() string {
	if !s.Build.Test || !s.Ended {
		return ""
	}
	if s.Status == 0 {
		return fmt.Sprintf("ok  \t%s\t%.3fs\n", s.Build.Package, s.Seconds)
	}
	return fmt.Sprintf("FAIL\t%s\t%.3fs\n", s.Build.Package, s.Seconds)
}

// writeStrayReports collects the log_path files that are in no transcript.
func (p *goProbe) writeStrayReports(log io.Writer) error {
	taken := map[string]bool{}
	all := []*sighting{{Dir: p.job.Dir, Options: probe.ParseOptions(p.job.UserEnv.Get("GORACE"), p.job.Dir)}}
	var files []string
	for _, s := range p.sightings {
		all = append(all, s)
		for _, file := range s.LogFiles {
			taken[file] = true
		}
	}
	for _, binary := range p.named {
		all = append(all, &binary.sighting)
	}
	for _, child := range p.children {
		all = append(all, &child.sighting)
	}
	for _, s := range all {
		if path := s.Options.LogPath(); path != "" && !p.hooks.owns(path) {
			files = append(files, probe.LogFiles(probe.From(s.Dir, path), p.began)...)
		}
	}
	// A child may outlive the test binary, and a hook may be killed.
	var late strings.Builder
	for _, s := range p.sightings {
		s.eachReportFile(func(name, text string) { late.WriteString(text[s.Shown[name]:]) })
	}
	if _, err := io.WriteString(log, late.String()); err != nil {
		return err
	}
	for _, file := range files {
		if !taken[file] {
			taken[file] = true
			if err := probe.CopyFile(log, file); err != nil {
				return err
			}
		}
	}
	return nil
}
