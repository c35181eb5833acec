package process

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// watchedOutput calls ready when the script prints that word.
type watchedOutput struct {
	text  bytes.Buffer
	ready func()
	delay time.Duration
}

func (w *watchedOutput) Write(data []byte) (int, error) {
	time.Sleep(w.delay)
	w.text.Write(data)
	if w.ready != nil && strings.Contains(w.text.String(), "ready") {
		w.ready()
	}
	return len(data), nil
}

func runScript(ctx context.Context, t *testing.T, script string, output *watchedOutput) Exit {
	t.Helper()
	exit, err := Run(ctx, Spec{Args: []string{"sh", "-c", script}, Env: os.Environ(), Output: output})
	if err != nil {
		t.Fatal(err)
	}
	return exit
}

func wantEnded(t *testing.T, output string, count int) {
	t.Helper()
	for _, word := range strings.Fields(output) {
		if pid, err := strconv.Atoi(word); err == nil {
			count--
			if slices.ContainsFunc(listProcesses(), func(live entry) bool { return live.pid == pid }) {
				t.Errorf("process %d is still running", pid)
			}
		}
	}
	if count != 0 {
		t.Errorf("the script printed %q", output)
	}
}

func TestCancellingEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	output := &watchedOutput{ready: cancel}
	exit := runScript(ctx, t, `
		sleep 600 & echo $!
		(setsid sleep 600 >/dev/null 2>&1 & echo $!)
		(env -i setsid sleep 600 & echo $!)
		env -i setsid sleep 600 >/dev/null 2>&1 & echo $!
		trap '' TERM; sleep 600 & echo $!
		trap 'exit 0' TERM; echo ready; wait`, output)
	if exit.Ending != triage.Cancelled || exit.Status != 0 {
		t.Errorf("exit: %+v", exit)
	}
	wantEnded(t, output.text.String(), 5)
}

func TestAChildThatHoldsTheOutputIsEnded(t *testing.T) {
	t.Parallel()
	output := &watchedOutput{}
	if exit := runScript(t.Context(), t, "setsid sleep 600 & echo $!; exit 7", output); exit != (Exit{Status: 7, Ending: triage.Exited, Stragglers: true}) {
		t.Errorf("exit: %+v", exit)
	}
	wantEnded(t, output.text.String(), 1)
}

func TestASlowReaderLosesNothing(t *testing.T) {
	testenv.SkipIfShort(t, "waits for real timeouts")
	t.Parallel()
	output := &watchedOutput{delay: flushGrace + 100*time.Millisecond}
	exit := runScript(t.Context(), t, "head -c 60000 /dev/zero", output)
	if output.text.Len() != 60000 || exit.Stragglers {
		t.Errorf("got %d bytes, exit %+v", output.text.Len(), exit)
	}
}
