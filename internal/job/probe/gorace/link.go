package gorace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

// link is how the go command makes a test binary. Linking takes longer than all else in a job that
// reuses its evidence, so for a binary that has some it is put off until the binary has to run.
type link struct {
	// ID is the go command's hash of all that goes into the binary.
	ID string
	// Args is empty once the binary is there.
	Args []string
	Dir  string
	Env  probe.Env
}

func linkFile(binary string) string { return binary + ".racedesk-link" }

// keepsBinary reports whether go test copies the binary out, for which it must be real.
func keepsBinary(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		name = strings.TrimPrefix(name, "test.")
		return strings.HasPrefix(arg, "-") && (name == "c" || name == "o" || name == "work" || strings.HasSuffix(name, "profile") && name != "coverprofile")
	})
}

// noteLink is called with each tool's arguments, and returns true if the tool need not run.
func (h *hooks) noteLink(args []string, env probe.Env) (putOff bool, err error) {
	ids, _ := cutFlag(args, "buildid")
	binaries, _ := cutFlag(args, "o")
	binary := last(binaries)
	if h.Reuse == nil || strings.TrimSuffix(filepath.Base(args[0]), ".exe") != "link" || len(ids) == 0 || !strings.HasSuffix(strings.TrimSuffix(binary, ".exe"), ".test") {
		return false, nil
	}
	// The go command's own comes first, and -ldflags may add another.
	id, _, _ := strings.Cut(ids[0], "/")
	if len(ids) > 1 || !filepath.IsLocal(id) || len(h.Own[toolHook]) > 0 {
		return false, nil
	}
	made := link{ID: id}
	if _, unknown := os.Stat(h.cacheFile(id)); unknown == nil && h.MayPutOffLinks {
		if made.Dir, err = os.Getwd(); err != nil {
			return false, err
		}
		made.Args, made.Env = args, env
		// The go command looks into the file for the ID, and takes one without it as it is.
		err = os.WriteFile(binary, []byte("not linked yet\n"), 0o700)
	}
	return made.Args != nil, errors.Join(err, writeJSON(linkFile(binary), made))
}

// finish links a binary whose link was put off.
func (l link) finish(h *hooks, binary string) (process.Relayed, error) {
	if l.Args == nil {
		return process.Relayed{}, nil
	}
	back, err := os.Getwd()
	if err = errors.Join(err, os.Remove(binary), os.Chdir(l.Dir)); err != nil {
		return process.Relayed{}, err
	}
	ended, err := h.Plan.Tool(nil, l.Args, l.Env)
	return ended, errors.Join(err, os.Chdir(back))
}
