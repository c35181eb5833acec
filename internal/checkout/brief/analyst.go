package brief

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// Ask runs a shell command with the brief as its input, and returns its output. The command does not get racedesk's token.
func Ask(ctx context.Context, command, brief string, timeout time.Duration) (string, error) {
	dir, remove, err := tempdir.New("racedesk-analyst-")
	if err != nil {
		return "", err
	}
	defer remove()
	input, complaints := filepath.Join(dir, "brief.md"), filepath.Join(dir, "stderr")
	if err := os.WriteFile(input, []byte(brief), 0o600); err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answer := &cappedAnswer{full: stop}
	exit, err := process.Run(ctx, process.Spec{
		Args:   []string{"sh", "-c", `exec sh -c "$1" <"$2" 2>"$3"`, "sh", command, input, complaints},
		Env:    slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RACEDESK_") }),
		Output: answer, Timeout: timeout,
	})
	switch {
	case err != nil:
		return "", err
	case answer.text.Len() > diagnosis.MaxAnswer:
		return "", fmt.Errorf("its answer is longer than %d KiB", diagnosis.MaxAnswer>>10)
	case exit.Ending == triage.TimedOut:
		return "", fmt.Errorf("it gave no answer within %s: allow more with --timeout", timeout)
	case exit.Status != 0:
		said, _ := os.ReadFile(complaints)
		return "", fmt.Errorf("it exited with status %d\n%s", exit.Status, bytes.TrimSpace(said[max(0, len(said)-2000):]))
	}
	return answer.text.String(), nil
}

// cappedAnswer stops a command that prints without end.
type cappedAnswer struct {
	text bytes.Buffer
	full func()
}

func (a *cappedAnswer) Write(p []byte) (int, error) {
	if a.text.Len() > diagnosis.MaxAnswer {
		a.full()
		return len(p), nil
	}
	return a.text.Write(p)
}
