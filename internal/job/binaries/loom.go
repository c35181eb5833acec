package binaries

import (
	"debug/elf"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Loom is what a Rust test binary shows of Loom.
type Loom struct {
	// Models is true when the binary holds code that checks a model.
	Models bool
	// Checkpoints is true when Loom was built with its checkpoint feature.
	Checkpoints bool
	// Harness is true when Rust's own test harness reads the command line.
	Harness bool
}

// ReadLoom examines the binary at path. It reads no symbols, as it runs before every test.
func ReadLoom(path string) (Loom, error) {
	f, err := openRaw(path)
	if err != nil {
		return Loom{}, err
	}
	defer f.Close()
	f.elf, _ = elf.NewFile(f.raw) // another format is searched whole
	const (
		builder       = "invalid value for `LOOM_MAX_BRANCHES`"
		noCheckpoints = "not compiled with `checkpoint` feature"
	)
	found, err := search(f.constants(), builder, noCheckpoints, rustHarnessText)
	return Loom{Models: found[builder], Checkpoints: found[builder] && !found[noCheckpoints], Harness: found[rustHarnessText]}, err
}

// CargoBuild is Cargo's record of how it built something.
type CargoBuild struct {
	CfgLoom             bool
	Rustflags, Features []string
	// Unit is Cargo's name for what was built, such as "test-lib-queue".
	Unit string
}

// ReadCargoBuild finds the record of a file in a deps folder, by the hash in its name.
// There is none for a file that is not where Cargo left it.
func ReadCargoBuild(path string) (build CargoBuild, found bool) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	hash := name[strings.LastIndex(name, "-")+1:]
	profile := filepath.Dir(filepath.Dir(path))
	for _, unit := range entriesNamed(filepath.Join(profile, ".fingerprint"), "", "-"+hash) {
		for _, file := range entriesNamed(unit, "", ".json") {
			var record struct {
				Rustflags []string
				Features  string
			}
			if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &record) != nil {
				continue
			}
			build = CargoBuild{Rustflags: record.Rustflags, Unit: strings.TrimSuffix(filepath.Base(file), ".json")}
			_ = json.Unmarshal([]byte(record.Features), &build.Features) // a list inside a string
			build.CfgLoom = hasCfgLoom(record.Rustflags) || scriptSetsCfgLoom(profile, strings.TrimSuffix(filepath.Base(unit), hash))
			return build, true
		}
	}
	return CargoBuild{}, false
}

func hasCfgLoom(flags []string) bool {
	for i, flag := range flags {
		if flag == "--cfg=loom" || flag == "loom" && i > 0 && flags[i-1] == "--cfg" {
			return true
		}
	}
	return false
}

// scriptSetsCfgLoom reports whether the newest run of the package's build script set the flag.
func scriptSetsCfgLoom(profile, packagePrefix string) bool {
	var newest os.FileInfo
	var output []byte
	for _, unit := range entriesNamed(filepath.Join(profile, "build"), packagePrefix, "") {
		path := filepath.Join(unit, "output")
		samePackage := !strings.Contains(strings.TrimPrefix(filepath.Base(unit), packagePrefix), "-")
		if info, err := os.Stat(path); err == nil && samePackage && (newest == nil || info.ModTime().After(newest.ModTime())) {
			newest = info
			output, _ = os.ReadFile(path)
		}
	}
	lines := strings.Fields(string(output))
	return slices.Contains(lines, "cargo:rustc-cfg=loom") || slices.Contains(lines, "cargo::rustc-cfg=loom")
}

func entriesNamed(dir, prefix, suffix string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
