package parsers

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const (
	// A crafted name can take the demangler a long time, or grow without end.
	maxMangled         = 4096
	maxDemangledPower2 = 14
)

var (
	rustHash   = lazyregexp.New(`::h[0-9a-f]{16}(?: \(\.llvm\.\d+\))?$`)
	rustEscape = lazyregexp.New(`\$(?:[A-Z]{1,2}|u[0-9a-f]{2,6})\$`)
	// rustCrateID is the hash that a full backtrace prints after each crate's name.
	rustCrateID = lazyregexp.New(`\[[0-9a-f]{12,16}\]`)

	rustEscapes = map[string]string{
		"$SP$": "@", "$BP$": "*", "$RF$": "&", "$LT$": "<", "$GT$": ">", "$LP$": "(", "$RP$": ")", "$C$": ",",
	}
)

// demangled gives the readable form of a C++ or Rust name. Any other name is returned as it is.
func demangled(name string) string {
	mangled := name
	if strings.HasPrefix(name, "__Z") || strings.HasPrefix(name, "__R") {
		// Apple systems add an underscore.
		mangled = name[1:]
	}
	if (strings.HasPrefix(mangled, "_Z") || strings.HasPrefix(mangled, "_R")) && len(mangled) <= maxMangled {
		if plain, err := demangle.ToString(mangled, demangle.MaxLength(maxDemangledPower2)); err == nil {
			return plain
		}
	}
	if strings.Contains(name, "::h") {
		if at := rustHash.FindStringIndex(name); at != nil {
			return unescapeRust(name[:at[0]])
		}
	}
	return name
}

// unescapeRust finishes a name of Rust's legacy scheme that a C++ demangler has half read.
func unescapeRust(name string) string {
	name = strings.ReplaceAll("::"+name, "::_$", "::$")[len("::"):]
	return rustEscape.ReplaceAllStringFunc(strings.ReplaceAll(name, "..", "::"), func(escape string) string {
		if plain, ok := rustEscapes[escape]; ok {
			return plain
		}
		if code, err := strconv.ParseInt(strings.Trim(escape, "$u"), 16, 32); err == nil {
			return string(rune(code))
		}
		return escape
	})
}
