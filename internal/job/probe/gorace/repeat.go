package gorace

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
)

// linkOnce is a -toolexec that keeps each linked binary beside itself, under its build ID. The go
// command caches all else, but links a test binary anew for each run.
const linkOnce = `#!/bin/sh
case $1 in */link) ;; *) exec "$@" ;; esac
id= out= last=
for arg do
	case $arg in -buildid=?*) id=${id:-${arg#-buildid=}} ;; esac
	if [ "$last" = -o ]; then out=$arg; fi
	last=$arg
done
if [ -z "$id" ] || [ -z "$out" ]; then exec "$@"; fi
kept=${0%/*}/linked-${id%%/*}
if [ -f "$kept" ]; then exec cp "$kept" "$out"; fi
"$@" || exit
cp "$out" "$kept.$$" && mv "$kept.$$" "$kept"
exit 0
`

// ForRepeats returns an environment in which a Go job is quick to run many times: it links once,
// into dir, and does not linger for a second at exit. What the user has set wins.
func ForRepeats(env probe.Env, dir string) (probe.Env, error) {
	env = env.With("GORACE", strings.TrimSpace("atexit_sleep_ms=0 "+env.Get("GORACE")))
	flags := goFlags(env)
	if own, _ := cutFlag(flags, "toolexec"); len(own) > 0 || runtime.GOOS == "windows" || strings.ContainsAny(dir, blanks) {
		return env, nil
	}
	script := filepath.Join(dir, "link-once")
	return env.With("GOFLAGS", joinQuoted(slices.Concat(flags, []string{"-toolexec=" + script}))), os.WriteFile(script, []byte(linkOnce), 0o700)
}
