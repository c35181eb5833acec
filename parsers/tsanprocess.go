package parsers

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// maxTracked bounds the processes and summaries that one stream remembers.
const maxTracked = 256

// tsanProcesses counts the reports of the processes that print to one stream.
type tsanProcesses struct {
	// running holds those whose count of warnings has not been seen, the latest to report last.
	running   []tsanProcess
	summaries []string
}

type tsanProcess struct {
	pid     string
	reports int
}

// addReport counts a report, and says whether it is the first of its process.
func (p *tsanProcesses) addReport(pid, summary string) bool {
	process := tsanProcess{pid: pid}
	// A report whose heading is lost has no pid, and is taken for the same process as its neighbours.
	at := slices.IndexFunc(p.running, func(known tsanProcess) bool { return known.pid == pid })
	if last := len(p.running) - 1; at < 0 && last >= 0 && (pid == "" || p.running[last].pid == "") {
		at = last
	}
	if at >= 0 {
		process.pid, process.reports = max(pid, p.running[at].pid), p.running[at].reports
		p.running = slices.Delete(p.running, at, at+1)
	}
	process.reports++
	p.running = appendRecent(p.running, process)
	p.summaries = appendRecent(p.summaries, summary)
	return process.reports == 1
}

func appendRecent[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-maxTracked):], item)
}

func (p *tsanProcesses) summarised(summary []byte) bool {
	return slices.Contains(p.summaries, message(summary))
}

// end takes a process's count of warnings, and returns how many of its reports were seen. The
// line has no pid, so it goes to a process with just that many reports, or else to the latest.
func (p *tsanProcesses) end(counted int) (shown int) {
	total := 0
	for at, process := range slices.Backward(p.running) {
		if total += process.reports; process.reports == counted {
			p.running = slices.Delete(p.running, at, at+1)
			return counted
		}
	}
	last := len(p.running) - 1
	if last < 0 {
		return 0
	}
	shown, p.running = p.running[last].reports, p.running[:last]
	// A forked child counts its parent's reports too.
	if total == counted {
		return counted
	}
	return shown
}

// tsanCount reads "ThreadSanitizer: reported 3 warnings".
func (s *scanner) tsanCount(before, after []byte) bool {
	counted, length := leadingNumber(after)
	if !bytes.HasPrefix(after[length:], []byte(" warning")) || s.isSentence(before) {
		return false
	}
	st := s.stream(s.ownPrefix(before))
	s.closeReports(st)
	if shown := st.tsan.end(counted); shown < counted {
		conflict := s.unreported(TSan, shortfall(counted, shown))
		conflict.First = shown == 0
		s.queue.add(conflict)
		st.noteConflict()
	}
	return true
}

// openSuppressionHits reads "ThreadSanitizer: Matched 3 suppressions (pid=7):", which Go prints too.
func (s *scanner) openSuppressionHits(before, after []byte) bool {
	total, length := leadingNumber(after)
	if !bytes.HasPrefix(after[length:], []byte(" suppressions")) || s.isSentence(before) {
		return false
	}
	r := s.openReport(before, nil, Conflict{})
	r.dropped = true
	r.grammar = &suppressionHits{summary: &s.summary, remaining: total}
	return true
}

// suppressionHits reads the lines "COUNT TYPE:PATTERN" that follow. They are no conflict.
type suppressionHits struct {
	summary   *summaryBuilder
	remaining int
}

var suppressionHit = lazyregexp.New(`(\d+) ((?:race|race_top|deadlock|mutex|thread|signal|called_from_lib):.*)$`)

func (h *suppressionHits) read(line reportLine) reading {
	m := suppressionHit.FindSubmatchIndex(line.text)
	if m == nil {
		return reading{}
	}
	count := number(line.text[m[2]:m[3]])
	h.summary.addHits(string(bytes.ToValidUTF8(line.text[m[4]:min(m[5], m[4]+maxMangled)], nil)), count)
	h.remaining -= count
	return reading{taken: true, start: m[0], last: h.remaining <= 0}
}

func (h *suppressionHits) finish(*scanner, *report) {}
