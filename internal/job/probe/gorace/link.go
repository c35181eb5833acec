package gorace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

// link is how the go command makes a test binary. Linking takes longer than all else in a job that
// reuses its evidence, so for a binary that has some it is put off until the binary has to run.
type link struct {
	// id is the go command's hash of all that goes into the binary.
	id string
	// args is empty once the binary is there.
	args []string
	dir  string
	env  probe.Env
}

// linkSuffix names a file beside the binary. It has the id and, for a link that is put off, the folder,
// the number of arguments, those and the environment, each ended by NUL.
const linkSuffix = ".racedesk-link"

// readLink gives the zero link in a job that reuses nothing.
func readLink(binary string) link {
	text, _ := os.ReadFile(binary + linkSuffix)
	fields := strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
	made := link{id: fields[0]}
	if len(fields) > 3 {
		count, _ := strconv.Atoi(fields[2])
		count = min(count, len(fields[3:]))
		made.dir, made.args, made.env = fields[1], fields[3:3+count], fields[3+count:]
	}
	return made
}

// keepsBinary reports whether go test copies the binary out, for which it must be real.
func keepsBinary(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		name = strings.TrimPrefix(name, "test.")
		return strings.HasPrefix(arg, "-") && (name == "c" || name == "o" || name == "work" || strings.HasSuffix(name, "profile") && name != "coverprofile")
	})
}

// putOffLinks gives the lines of the tool hook's script that stand in for the linker, since starting racedesk
// for that would take a fifth of a warm job. The go command looks into the binary for its id, and takes
// one without it as it is.
func (h *hooks) putOffLinks() string {
	if h.Reuse == nil || !h.MayPutOffLinks || len(h.Own[toolHook]) > 0 {
		return ""
	}
	return `case "$*" in *-buildid*-buildid*) ;; *"/link -o $3 "*" -buildid="*)
  _racedesk_id="$*"; _racedesk_id=${_racedesk_id#* -buildid=}; _racedesk_id=${_racedesk_id%%/*}
  [ -f ` + shellWord(h.Cache) + `/"$_racedesk_id.json" ] &&
    { printf '%s\0' "$_racedesk_id" "$PWD" $# "$@" && env -0; } >"$3` + linkSuffix + `" 2>/dev/null && echo "not linked yet" >"$3" && exit ;;
esac
`
}

// noteLink is called with the arguments of each tool that does run.
func (h *hooks) noteLink(args []string) error {
	ids, _ := cutFlag(args, "buildid")
	binaries, _ := cutFlag(args, "o")
	binary := last(binaries)
	if h.Reuse == nil || strings.TrimSuffix(filepath.Base(args[0]), ".exe") != "link" || len(ids) == 0 || !strings.HasSuffix(strings.TrimSuffix(binary, ".exe"), ".test") {
		return nil
	}
	// The go command's own comes first, and -ldflags may add another.
	id, _, _ := strings.Cut(ids[0], "/")
	if len(ids) > 1 || !filepath.IsLocal(id) || len(h.Own[toolHook]) > 0 {
		return nil
	}
	return os.WriteFile(binary+linkSuffix, []byte(id), 0o600)
}

// finish links a binary whose link was put off.
func (l link) finish(h *hooks, binary string) (process.Relayed, error) {
	if len(l.args) == 0 {
		return process.Relayed{}, nil
	}
	back, err := os.Getwd()
	if err = errors.Join(err, os.Remove(binary), os.Chdir(l.dir)); err != nil {
		return process.Relayed{}, err
	}
	ended, err := h.Plan.Tool(nil, l.args, l.env)
	return ended, errors.Join(err, os.Chdir(back))
}
