package loom

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/mod/semver"
)

// ancestors lists a folder and those above it, nearest first.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

func workspaceOf(packageDir string) string {
	for _, dir := range ancestors(packageDir) {
		if _, err := os.Stat(filepath.Join(dir, "Cargo.lock")); err == nil {
			return dir
		}
	}
	return packageDir
}

type lockedCrate struct {
	Name, Version, Source string
	Dependencies          []string
}

func lockedCrates(workspace string) []lockedCrate {
	var lock struct{ Package []lockedCrate }
	_, _ = toml.DecodeFile(filepath.Join(workspace, "Cargo.lock"), &lock) // no file, no versions
	return lock.Package
}

// crateVersions gives the lowest version of a crate that is locked twice, so that a rule which
// waits for an upgrade waits for all of it.
func crateVersions(workspace string) map[string]string {
	versions := map[string]string{}
	for _, crate := range lockedCrates(workspace) {
		earlier, repeated := versions[crate.Name]
		if crate.Source != "" && (!repeated || semver.Compare("v"+crate.Version, "v"+earlier) < 0) {
			versions[crate.Name] = crate.Version
		}
	}
	return versions
}

func dependsOnLoom(workspace, name string) bool {
	return slices.ContainsFunc(lockedCrates(workspace), func(crate lockedCrate) bool {
		return crate.Name == name && slices.ContainsFunc(crate.Dependencies, func(dependency string) bool {
			return dependency == "loom" || strings.HasPrefix(dependency, "loom ")
		})
	})
}

// configuredRunner returns the runner in Cargo's configuration, which racedesk's own has overridden.
func configuredRunner(dir, cargoHome, triple string) []string {
	home, _ := os.UserHomeDir()
	var folders []string
	for _, dir := range ancestors(dir) {
		folders = append(folders, filepath.Join(dir, ".cargo"))
	}
	var byCondition []string
	for _, folder := range append(folders, cmp.Or(cargoHome, filepath.Join(home, ".cargo"))) {
		var config struct {
			Target map[string]struct{ Runner any }
		}
		if _, err := toml.DecodeFile(filepath.Join(folder, "config"), &config); err != nil {
			_, _ = toml.DecodeFile(filepath.Join(folder, "config.toml"), &config)
		}
		if runner := runnerWords(config.Target[triple].Runner, folder); runner != nil {
			return runner
		}
		for _, key := range slices.Sorted(maps.Keys(config.Target)) {
			if byCondition == nil && strings.HasPrefix(key, "cfg(") && evaluateCfg(key, targetFacts(triple)) == yes {
				byCondition = runnerWords(config.Target[key].Runner, folder)
			}
		}
	}
	return byCondition
}

func runnerWords(setting any, folder string) []string {
	var words []string
	switch setting := setting.(type) {
	case string:
		words = strings.Fields(setting)
	case []any:
		for _, word := range setting {
			text, _ := word.(string)
			words = append(words, text)
		}
	}
	if len(words) == 0 {
		return nil
	}
	if strings.Contains(words[0], "/") && !filepath.IsAbs(words[0]) {
		words[0] = filepath.Join(filepath.Dir(folder), words[0])
	}
	return words
}

func targetFacts(triple string) func(string) truth {
	parts := strings.Split(triple, "-")
	family := "unix"
	if runtime.GOOS == "windows" {
		family = "windows"
	}
	facts := []string{
		family, "target_family=" + family, "target_arch=" + parts[0], "target_env=" + parts[len(parts)-1],
		"target_os=" + strings.Replace(runtime.GOOS, "darwin", "macos", 1), "target_pointer_width=64",
	}
	return func(fact string) truth {
		if slices.Contains(facts, fact) {
			return yes
		}
		return no
	}
}
