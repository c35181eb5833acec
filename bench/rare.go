package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// rareAtOnce is how many programs are searched side by side. Their runs mostly sleep.
const rareAtOnce = 3

// rareRace is a folder of testdata/rare, and what each tool made of it.
type rareRace struct {
	name, fingerprint                        string
	reproduced, hunted, stressed, falseAlarm bool
	searchRuns, stressRuns                   int
}

// benchRare scores reproduce and hunt, and gives x/tools' stress the CPU time that the hunt took.
func benchRare(l *lab) error {
	stress := l.path("stress")
	if output, err := exec.Command("go", "build", "-o", stress, "golang.org/x/tools/cmd/stress").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build stress: %w\n%s", err, output)
	}
	if err := os.CopyFS(l.path("rare"), os.DirFS("testdata/rare")); err != nil {
		return err
	}
	reports, _ := filepath.Glob(l.path("rare/*/report.log"))
	races := make([]rareRace, len(reports))
	var group errgroup.Group
	group.SetLimit(rareAtOnce)
	for i, report := range reports {
		group.Go(func() error { return l.tryRare(&races[i], filepath.Dir(report), stress) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	share := func(what string, holds func(rareRace) bool) figure {
		var missed []string
		for _, race := range races {
			if !holds(race) {
				missed = append(missed, race.name)
			}
		}
		detail := fmt.Sprintf("%d of %d", len(races)-len(missed), len(races))
		if len(missed) > 0 {
			detail += ", not " + strings.Join(missed, " ")
		}
		return figure{what, 1 - float64(len(missed))/float64(len(races)), "", detail}
	}
	share("reproduce, at 9 in 10", func(r rareRace) bool { return r.reproduced }).atLeast(0.9)
	share("the same, within 60 search runs", func(r rareRace) bool { return r.reproduced && r.searchRuns <= 60 }).show()
	share("hunt, in 30 runs", func(r rareRace) bool { return r.hunted }).atLeast(0.8)
	share("stress, in the same CPU time", func(r rareRace) bool { return r.stressed }).show()
	share("repaired twins that pass a hunt", func(r rareRace) bool { return !r.falseAlarm }).atLeast(1)
	slices.SortFunc(races, func(a, b rareRace) int { return a.stressRuns - b.stressRuns })
	figure{"runs that stress got, median", float64(races[len(races)/2].stressRuns), "", ""}.show()
	return nil
}

func (l *lab) tryRare(race *rareRace, dir, stress string) error {
	report, err := os.ReadFile(filepath.Join(dir, "report.log"))
	wanted := fingerprintsIn(report)
	if race.name = filepath.Base(dir); err != nil || len(wanted) == 0 {
		return errors.Join(err, fmt.Errorf("%s has no report", race.name))
	}
	race.fingerprint = wanted[0]
	racy, command, build := module{filepath.Join(dir, "racy")}, goTest(), []string{"go", "test", "-race", "-c", "-o", "prog", "."}
	if _, err := os.Stat(filepath.Join(racy.dir, "Makefile")); err == nil {
		command, build = []string{"make", "test"}, []string{"make", "prog"}
	}

	output, _, err := racy.usage(slices.Concat([]string{l.binary, "reproduce", "--format", "json", "--budget", "2m", "../report.log", "--"}, command))
	var found triage.Reproduction
	if err = errors.Join(err, json.Unmarshal(output, &found)); err != nil {
		return fmt.Errorf("%s: %w", race.name, err)
	}
	race.reproduced, race.searchRuns = found.Share() >= 0.9, found.SearchRuns

	hunt := slices.Concat([]string{l.binary, "hunt", "--runs", "30", "--"}, command)
	output, budget, err := racy.usage(hunt)
	race.hunted = slices.Contains(fingerprintsIn(output), race.fingerprint)
	_, status, failure := module{filepath.Join(dir, "fixed")}.run(nil, hunt...)
	_, _, unbuilt := racy.usage(build)
	if race.falseAlarm, err = status != 0, errors.Join(err, failure, unbuilt); err != nil {
		return err
	}

	for spent := time.Duration(0); spent < budget && err == nil; race.stressRuns += stressBatch {
		var took time.Duration
		output, took, err = racy.usage([]string{"env", "GORACE=atexit_sleep_ms=0", stress, "-p", "4", "-count", strconv.Itoa(stressBatch), "-o", "failure-", "./prog"})
		spent += took
	}
	failures, _ := filepath.Glob(filepath.Join(racy.dir, "failure-*"))
	for _, file := range failures {
		text, _ := os.ReadFile(file)
		output = append(output, text...)
	}
	race.stressed = slices.Contains(fingerprintsIn(output), race.fingerprint)
	return err
}

const stressBatch = 20

// usage runs a command, and gives its standard output and the CPU time of its whole tree.
func (m module) usage(words []string) ([]byte, time.Duration, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = m.dir
	output, err := cmd.Output()
	if cmd.ProcessState == nil {
		return nil, 0, err
	}
	used := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return output, time.Duration(used.Utime.Nano() + used.Stime.Nano()), nil
}

func fingerprintsIn(log []byte) (fingerprints []string) {
	conflicts, _, _ := parsers.Parse(bytes.NewReader(log))
	for _, conflict := range conflicts {
		fingerprints = append(fingerprints, triage.Fingerprint(conflict))
	}
	return fingerprints
}
