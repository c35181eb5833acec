package gorace

import (
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/racedesk/racedesk/internal/job/probe"
)

// nearest reads the file of a name in dir or above it, and gives its folder.
func nearest(dir, name string) (text []byte, folder string) {
	for folder = dir; ; folder = filepath.Dir(folder) {
		if text, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
			return text, folder
		}
		if folder == filepath.Dir(folder) {
			return nil, ""
		}
	}
}

// moduleOf finds the module that holds dir, and its folder.
func moduleOf(dir string) (module, root string) {
	text, root := nearest(dir, "go.mod")
	return modfile.ModulePath(text), root
}

// addModule notes the module that holds dir, the others of its workspace, and the versions that
// they require, which a test binary does not carry.
func (p *goProbe) addModule(seen *probe.Observation, dir string) {
	text, root := nearest(dir, "go.mod")
	module := modfile.ModulePath(text)
	if _, known := seen.Modules[module]; known || module == "" || filepath.IsAbs(p.job.Shown(root)) {
		return
	}
	seen.Modules[module] = p.job.Shown(root)
	if file, err := modfile.Parse("go.mod", text, nil); err == nil {
		versions := map[string]string{}
		for _, each := range file.Require {
			versions[each.Mod.Path] = each.Mod.Version
		}
		for _, each := range file.Replace {
			if version, required := versions[each.Old.Path]; required && (each.Old.Version == "" || each.Old.Version == version) {
				versions[each.Old.Path] = each.New.Version
			}
		}
		for name, version := range versions {
			// Of two modules' versions the lower counts: a rule goes once no build has the old one.
			if other, has := seen.Dependencies[name]; !has || semver.Compare(version, other) < 0 {
				seen.Dependencies[name] = version
			}
		}
	}
	text, folder := nearest(root, "go.work")
	if workspace, err := modfile.ParseWork("go.work", text, nil); err == nil {
		for _, use := range workspace.Use {
			p.addModule(seen, probe.From(folder, use.Path))
		}
	}
}
