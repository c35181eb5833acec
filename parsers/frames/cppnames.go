package frames

import (
	"strings"
	"sync"
)

// cppNames remembers parsed names. Reports repeat the same functions, and parsing one takes longer
// than reading a whole report.
var cppNames struct {
	sync.Mutex
	known map[string]nativeName
	size  int
}

const (
	maxCppNamesSize = 2 << 20
	cppNameOverhead = 128
)

// knownCppName is parseCppName. The parts of its result are shared, and must not be changed.
func knownCppName(function string) nativeName {
	cppNames.Lock()
	name, found := cppNames.known[function]
	cppNames.Unlock()
	if found {
		return name
	}
	// The parser's strings hold on to their neighbours.
	function = strings.Clone(function)
	name = parseCppName(function)

	cppNames.Lock()
	defer cppNames.Unlock()
	if cppNames.known == nil || cppNames.size > maxCppNamesSize {
		cppNames.known, cppNames.size = map[string]nativeName{}, 0
	}
	cppNames.known[function] = name
	cppNames.size += len(function) + cppNameOverhead
	return name
}
