package tsan

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

//go:embed hook/hook.c
var hookSource []byte

// The questions of hook.c.
const (
	askAtStart = 's'
	askAtExit  = 'e'
)

// answerExit has a program end before it has begun.
const answerExit = "!"

// installHook lets a process whose reports are all excused keep its own exit status. No option does
// that: exitcode=0 would also let a crash and every other race through. The returned function ends
// it. Where the hook cannot be had, the detector's status stands, which stops the job and passes nothing.
func (p *tsanProbe) installHook(ctx context.Context) (remove func()) {
	socket := "racedesk-" + rand.Text()
	if !p.wantsHook() || p.buildLibrary(ctx, p.hookPath(), hookSource, `-DSOCKET="`+socket+`"`) != nil {
		return func() {}
	}
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: "@" + socket})
	if err != nil {
		return func() {}
	}
	env := p.job.Env
	*env = preloading(*env, p.hookPath())
	// AddressSanitizer refuses to start behind any preloaded library.
	env.Set("ASAN_OPTIONS", strings.TrimSuffix("verify_asan_link_order=0:"+env.Get("ASAN_OPTIONS"), ":"))
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				_ = listener.Close() // so that no process waits for an answer
				return
			}
			serving.Go(func() { p.answer(conn) })
		}
	})
	return func() {
		_ = listener.Close()
		serving.Wait()
	}
}

// wantsHook holds without rules too for a command that no race cuts short: a rule may arrive later,
// and the program's own status is then needed. So it does for a script that sets the options, which may lose the reports,
// and for programs that are named or are to be run again, since each has to be seen as it starts.
func (p *tsanProbe) wantsHook() bool {
	switch command := p.job.Command[0]; filepath.Base(command) {
	case "go", "gotestsum":
		return false
	case "ctest":
		return true
	default:
		if len(p.job.Rules) > 0 || len(p.job.Binaries) > 0 || p.job.Pauses != nil || slices.ContainsFunc(p.commandTexts(), assignment.MatchString) {
			return true
		}
		file, err := binaries.Open(probe.From(p.job.Dir, command))
		if err != nil {
			return false
		}
		defer file.Close()
		return !file.IsGo() && file.TSan().Runtime
	}
}

// answer says nothing for "no". The process waits meanwhile.
func (p *tsanProbe) answer(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	var question [3]byte
	if _, err := conn.Read(question[:]); err != nil {
		return
	}
	pid := peerOf(conn)
	seen := p.starts.lookAt(pid, question[0] == askAtStart)
	if seen != nil && question[1] == 1 {
		p.ownStatuses.Store(pid, int(question[2]))
	}
	switch {
	case seen == nil:
	case question[0] == askAtStart && p.isSpared(pid, seen):
		_, _ = io.WriteString(conn, answerExit)
	case question[0] == askAtStart && seen.parsed.LogPath() == "":
		// A script replaced the options, and reports can be judged only in a file.
		p.redirected.Store(pid, true)
		_, _ = io.WriteString(conn, p.logPath()+"."+filepath.Base(seen.path))
	case question[0] == askAtExit:
		log := p.openLog(pid, seen)
		if log != "" && !within(realPath(p.job.Scratch), log) {
			p.heldLogs.Store(pid, p.starts.keep(log)) // the script may remove it
		}
		// A command that is only run for its programs must not stop at the first that reports.
		if p.buildsOnly() || p.excused(pid, seen, log) {
			p.released.Store(pid, true)
			_, _ = io.WriteString(conn, "y")
		}
	}
}

func (p *tsanProbe) buildsOnly() bool { return p.job.Pauses != nil && p.job.Pauses.BuildOnly }

var setsUpTests = lazyregexp.New(`\b(FIXTURES_SETUP|DEPENDS)\b`)

// isSpared is true for a test that has no part in the wanted races, and on which no other test builds.
func (p *tsanProbe) isSpared(pid int, seen *sighting) bool {
	if !p.buildsOnly() {
		return false
	}
	wanted := map[string]bool{}
	for _, frame := range p.job.Pauses.Frames {
		wanted[filepath.Base(frame.Module)] = true
	}
	ancestors := ancestorsOf(pid)
	if wanted[filepath.Base(seen.path)] || len(ancestors) == 0 {
		return false
	}
	parent, _ := os.Readlink("/proc/" + strconv.Itoa(ancestors[0]) + "/exe")
	if filepath.Base(parent) == "ctest" {
		tests, err := os.ReadFile(filepath.Join(seen.dir, "CTestTestfile.cmake"))
		return err == nil && !setsUpTests.Match(tests)
	}
	if !p.job.Pauses.OnlyRacing || !p.isOnlyATest(pid, seen) {
		return false
	}
	p.spared.Store(true)
	return true
}

// isOnlyATest tells a test that make or a script runs from a step of the build, which is told what to make or has its output used.
func (p *tsanProbe) isOnlyATest(pid int, seen *sighting) bool {
	name := p.job.Shown(seen.path)
	if filepath.IsAbs(name) {
		name = filepath.Base(name)
	}
	output, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/1")
	unused := output == os.DevNull || filepath.Ext(output) == ".log" || slices.Contains(openFiles(os.Getpid()), output) && !filepath.IsAbs(output)
	return syntax.IsTestPath(name) && len(seen.args) == 1 && unused && !seen.startedByTest
}

func peerOf(conn *net.UnixConn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}

// openLog returns the log that the process has open, or "".
func (p *tsanProbe) openLog(pid int, seen *sighting) string {
	prefix := probe.From(seen.dir, cmp.Or(seen.parsed.LogPath(), p.logPath()))
	prefix = filepath.Join(realPath(filepath.Dir(prefix)), filepath.Base(prefix)) + "."
	for _, path := range openFiles(pid) {
		if rest, ok := strings.CutPrefix(path, prefix); ok && slices.Contains(strings.Split(rest, "."), strconv.Itoa(pid)) {
			return path
		}
	}
	return ""
}

// excused reports whether rules excuse all that the process has reported.
func (p *tsanProbe) excused(pid int, seen *sighting, log string) bool {
	conflicts := conflictsIn(log)
	if len(conflicts) != 1 || !conflicts[0].Unreported {
		return p.job.Excuses().Cover(conflicts)
	}
	// A forked child has only a count, of what an ancestor reported before the fork.
	for _, ancestor := range ancestorsOf(pid) {
		if path, _ := os.Readlink("/proc/" + strconv.Itoa(ancestor) + "/exe"); path != seen.path {
			break
		}
		if theirs := conflictsIn(p.openLog(ancestor, seen)); len(theirs) > 0 {
			p.forked.Store(pid, true)
			return p.job.Excuses().Cover(theirs)
		}
	}
	return false
}

// conflictsIn gives none for a log that cannot be read, or that shows a crash.
func conflictsIn(path string) []parsers.Conflict {
	log, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = log.Close() }()
	conflicts, summary, err := parsers.Parse(log)
	if err != nil || len(summary.Problems) > 0 {
		return nil
	}
	return conflicts
}

func openFiles(pid int) []string {
	links, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
	for i, link := range links {
		links[i], _ = os.Readlink(link)
	}
	return links
}
