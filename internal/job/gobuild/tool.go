package gobuild

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/system/process"
)

// ToolPatterns is the shell's pattern for the command lines that Tool changes. A script can send all
// others straight to their tool, which saves starting racedesk for each package.
const ToolPatterns = `*"/cover -V=full" | *" ` + FlagPrefix + `"* | *" -coveragecfg="* | *"/link -o "*`

// Tool runs one of the go command's tools, as its -toolexec. args are the tool and its arguments, and
// outer is the user's own -toolexec, which gets the changed input.
func (p Plan) Tool(outer, args, env []string) (process.Relayed, error) {
	run := func(args []string, stdout, stderr io.Writer) (process.Relayed, error) {
		return process.Relay{Args: slices.Concat(outer, args), Env: env, Stdout: stdout, Stderr: stderr}.Run()
	}
	var output bytes.Buffer
	switch name := strings.TrimSuffix(filepath.Base(args[0]), ".exe"); {
	case name == "cover" && slices.Contains(args, "-V=full"):
		// The answer is in the key of every package with coverage counters. A development toolchain's
		// is cut down to its last word, which therefore grows in place.
		ended, err := run(args, &output, nil)
		_, _ = os.Stdout.WriteString(strings.TrimSpace(output.String()) + "+racedesk." + version() + "\n")
		return ended, err
	case name == "link" && !slices.Contains(args, "-V=full"):
		ended, err := run(args, &output, &output)
		// The linker may keep the atomic add that hides counters to the standard library.
		if err == nil && ended.Status != 0 && strings.Contains(output.String(), "invalid reference to internal/runtime/atomic.Xadd") {
			return run(slices.Insert(args, 1, "-checklinkname=0"), nil, nil)
		}
		_, _ = output.WriteTo(os.Stdout)
		return ended, err
	case name != "compile":
		return run(args, nil, nil)
	}

	// Each try changes less. What a try leaves out is missed later, and the run is then incomplete.
	for _, change := range []func(*compilation) error{p.rewrite, (*compilation).disclaim} {
		c := newCompilation(args)
		if change(c) != nil {
			continue
		} else if !c.changed {
			break
		}
		output.Reset()
		if ended, err := run(c.command(), &output, &output); err != nil || ended.Status == 0 || ended.Interrupted {
			_, _ = output.WriteTo(os.Stdout)
			return ended, err
		}
	}
	return run(newCompilation(args).command(), nil, nil)
}

func (p Plan) rewrite(c *compilation) error {
	steps := []func() error{c.hookStdlib, c.hideCounters, func() error { return p.addMarks(c) }, c.addSites}
	if !c.has("-race") {
		// A stress test has no detector, and can still be paused.
		steps = []func() error{c.hookStdlib, c.addSites}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
