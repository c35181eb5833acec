package onboard

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const cmakeCache = "CMakeCache.txt"

// cmakeFolder gives the build folder that a program lies in, or "".
func cmakeFolder(root, program string) string {
	for dir := program; filepath.IsLocal(dir) && dir != "."; {
		dir = path.Dir(dir)
		if _, err := os.Stat(filepath.Join(root, dir, cmakeCache)); err == nil {
			return dir
		}
	}
	return ""
}

var (
	cacheEntry = lazyregexp.New(`(?m)^(\w[\w.-]*):([A-Z]+)=([^\r\n]*)`)
	// buildSetting matches those of CMake's own entries that decide how code is compiled.
	buildSetting = lazyregexp.New(`^CMAKE_(BUILD_TYPE|(C|CXX)_(FLAGS|STANDARD)|(EXE|SHARED)_LINKER_FLAGS)$`)
	sanitizer    = lazyregexp.New(`(?i)thread$|tsan|sanit`)
)

// cmakeCommands configure and build as the cache says that it was done. They leave out what was found on this machine.
func cmakeCommands(root, dir string) [][]string {
	data, _ := os.ReadFile(filepath.Join(root, dir, cmakeCache))
	entries, values := cacheEntry.FindAllStringSubmatch(string(data), -1), map[string]string{}
	for _, entry := range entries {
		values[entry[1]] = entry[3]
	}
	source, err := filepath.Rel(root, values["CMAKE_HOME_DIRECTORY"])
	if err != nil || !filepath.IsLocal(source) {
		source = "."
	}
	configure := []string{"cmake", "-S", filepath.ToSlash(source), "-B", dir}
	if values["CMAKE_GENERATOR"] == "Ninja" {
		configure = append(configure, "-GNinja")
	}
	for _, entry := range entries {
		name, kind, value := entry[1], entry[2], entry[3]
		own := !strings.HasPrefix(name, "CMAKE_") && values[name+"-ADVANCED"] == ""
		switch {
		case value == "" || kind == "INTERNAL" || kind == "STATIC":
		case name == "CMAKE_C_COMPILER" && strings.Contains(value, "clang"):
			configure = append(configure, "-D"+name+"=clang")
		case name == "CMAKE_CXX_COMPILER" && strings.Contains(value, "clang"):
			configure = append(configure, "-D"+name+"=clang++")
		case buildSetting.MatchString(name), own && (kind == "BOOL" || kind == "UNINITIALIZED" || kind == "STRING" && sanitizer.MatchString(name+"="+value)):
			configure = append(configure, "-D"+name+"="+value)
		}
	}
	return [][]string{configure, {"cmake", "--build", dir, "--parallel", "4"}}
}
