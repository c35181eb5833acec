// Package version names this build of racedesk.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// stamp is set by a release's build, with -ldflags=-X.
var stamp string

// Number is the version that the CLI and the API report: a release's, or else what Go knows of the checkout.
var Number = strings.TrimPrefix(cmp.Or(stamp, ofModule(), "0.0.0-devel"), "v")

func ofModule() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}
