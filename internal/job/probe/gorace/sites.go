package gorace

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// siteIndex goes between a plan's places and the names by which the hooks know them.
type siteIndex struct {
	job *probe.Job
	// files holds the sites of each file that was read, by its absolute path.
	files  map[string][]*schedule.Site
	byName map[string]*schedule.Site
	hooked map[*schedule.Site]hookedSite
	// folders maps an import path to its folder, which is empty for the standard library, and packages back again.
	folders, packages map[string]string
}

type hookedSite struct {
	gobuild.Site
	path string
}

func newSiteIndex(job *probe.Job) *siteIndex {
	return &siteIndex{
		job: job, files: map[string][]*schedule.Site{}, byName: map[string]*schedule.Site{}, hooked: map[*schedule.Site]hookedSite{},
		folders: map[string]string{}, packages: map[string]string{},
	}
}

func (x *siteIndex) file(file string) []*schedule.Site {
	if sites, read := x.files[file]; read {
		return sites
	}
	described, _ := gobuild.ReadSites(file)
	place := triage.Place{File: x.job.Shown(file)}
	if filepath.IsAbs(place.File) {
		place.File, place.Package = filepath.Base(file), x.packageOf(filepath.Dir(file))
	}
	x.files[file] = nil
	repeats := map[triage.Place]int{}
	for _, each := range described {
		place.Function, place.Statement, place.After = each.Function, each.Statement, each.After
		site := &schedule.Site{
			Place: place, Sync: each.Sync, Locks: each.Locks, Calls: each.Calls, Cases: each.Cases, Reads: each.Reads, Writes: each.Writes, Callers: true,
		}
		site.Repeat, site.Line = repeats[place], each.Line
		repeats[place]++
		x.files[file], x.hooked[site], x.byName[gobuild.SiteName(each.Key, file)] = append(x.files[file], site), hookedSite{each, file}, site
	}
	return x.files[file]
}

func (x *siteIndex) named(name string) *schedule.Site {
	if _, file, _ := strings.Cut(name, " "); x.byName[name] == nil {
		x.file(file)
	}
	return x.byName[name]
}

// Neighbours lists the sites of a site's function.
func (x *siteIndex) Neighbours(site *schedule.Site) []*schedule.Site {
	return slices.DeleteFunc(slices.Clone(x.files[x.hooked[site].path]), func(other *schedule.Site) bool { return other.Function != site.Function })
}

func (x *siteIndex) packageOf(folder string) string {
	if x.packages[folder] == "" {
		module, root := moduleOf(folder)
		below, _ := filepath.Rel(root, folder)
		x.packages[folder] = path.Join(module, filepath.ToSlash(below))
	}
	return x.packages[folder]
}

// folderOf asks the go command, in dir, where a package is.
func (x *siteIndex) folderOf(importPath, dir string) string {
	folder, asked := x.folders[importPath]
	if tool, err := process.Find("go", dir, x.job.UserEnv); !asked && err == nil {
		list := exec.Command(tool, "list", "-e", "-find", "-f", "{{if not .Standard}}{{.Dir}}{{end}}", "--", importPath)
		list.Dir, list.Env = dir, x.job.UserEnv.With("GOPROXY", "off")
		output, _ := list.Output()
		if folder = strings.TrimSpace(string(output)); folder != "" {
			folder, _ = filepath.EvalSymlinks(folder)
			x.packages[folder] = importPath
		}
		x.folders[importPath] = folder
	}
	return folder
}

var moduleVersion = lazyregexp.New(`@[^/]*`)

// packagesOf guesses the import path of a frame. An inlined closure bears its caller's package, so the file comes first.
func packagesOf(frame parsers.Frame) []string {
	var guesses []string
	if folder := moduleVersion.ReplaceAllString(path.Dir(frame.File), ""); !path.IsAbs(folder) {
		guesses = append(guesses, folder)
	} else if _, below, cached := strings.Cut(folder, "/pkg/mod/"); cached && !strings.Contains(below, "!") {
		guesses = append(guesses, below)
	}
	name, _, _ := strings.Cut(frame.Function, "[")
	slash := strings.LastIndex(name, "/") + 1
	base, _, _ := strings.Cut(name[slash:], ".")
	return lists.Add(guesses, strings.TrimSuffix(strings.ReplaceAll(name[:slash]+base, "%2e", "."), "_test"))
}

// locate finds the innermost statement at a frame's line. The report may be from another machine.
func (x *siteIndex) locate(frame parsers.Frame, dir string) (*schedule.Site, bool) {
	for _, importPath := range packagesOf(frame) {
		folder := x.folderOf(importPath, dir)
		if importPath == "main" {
			folder = dir
		}
		var found *schedule.Site
		for _, site := range x.file(filepath.Join(folder, path.Base(frame.File))) {
			// Of the statements on one line, the first is reached whenever any is.
			if at := x.hooked[site]; folder != "" && at.Line <= frame.Line && frame.Line <= at.Last && (found == nil || found.Line < at.Line || inClosureOf(frame, found)) {
				found = site
			}
		}
		if found != nil {
			return found, true
		}
	}
	return nil, false
}

// inClosureOf is true for a frame of the closure that a statement starts on its own line.
func inClosureOf(frame parsers.Frame, site *schedule.Site) bool {
	return strings.Contains(site.Statement, "func(") && strings.Contains(frame.Function, ".func")
}

// place finds what a plan's place has become. Its function may have moved to another file of the package.
func (x *siteIndex) place(wanted triage.Place, dir string) *schedule.Site {
	file := filepath.Join(x.job.Root, filepath.FromSlash(wanted.File))
	if wanted.Package != "" {
		file = filepath.Join(x.folderOf(wanted.Package, dir), wanted.File)
	}
	if site := schedule.Find(wanted, x.file(file)); site != nil {
		return site
	}
	var sites []*schedule.Site
	entries, _ := os.ReadDir(filepath.Dir(file))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".go") {
			sites = append(sites, x.file(filepath.Join(filepath.Dir(file), entry.Name()))...)
		}
	}
	return schedule.Find(wanted, sites)
}

// compile writes a plan as the hooks read it.
func (x *siteIndex) compile(plan triage.Plan, dir string) (text string, unplaced []triage.Place) {
	return schedule.Compile(plan, func(point triage.Point) (string, bool) {
		site, caller := x.place(point.Place, dir), "\t0\t0"
		if site == nil {
			return "", false
		}
		if point.Under != (triage.Place{}) {
			under := x.place(point.Under, dir)
			if under == nil {
				return "", false
			}
			caller = fmt.Sprintf("/%s\t%d\t%d", filepath.Base(x.hooked[under].path), under.Line, x.hooked[under].EndLine)
		}
		return gobuild.SiteName(x.hooked[site].Key, x.hooked[site].path) + "\t" + caller, true
	})
}

// modulesIn maps the path of each module below root to its folder.
func modulesIn(root string) map[string]string {
	modules := map[string]string{}
	_ = filepath.WalkDir(root, func(file string, entry os.DirEntry, err error) error {
		if name := filepath.Base(file); err == nil && entry.IsDir() && file != root &&
			(name[0] == '.' || name[0] == '_' || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)) {
			return filepath.SkipDir
		} else if name == "go.mod" {
			module, folder := moduleOf(filepath.Dir(file))
			modules[module] = folder
		}
		return nil
	})
	return modules
}

// HasTests reports whether a package with tests lies below root.
func HasTests(root, importPath string) bool {
	for module, folder := range modulesIn(root) {
		if below, within := strings.CutPrefix(importPath+"/", module+"/"); within {
			entries, _ := os.ReadDir(filepath.Join(folder, below))
			if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), "_test.go") }) {
				return true
			}
		}
	}
	return false
}

// pausedPackages lists the patterns of the packages that get hooks: the repository's modules, and
// the dependencies that the report or the plans name.
func pausedPackages(job *probe.Job) []string {
	if job.Pauses == nil {
		return nil
	}
	var patterns []string
	for _, module := range slices.Sorted(maps.Keys(modulesIn(job.Root))) {
		patterns = append(patterns, module+"/...")
	}
	if module, _ := moduleOf(job.Dir); module != "" {
		patterns = lists.Add(patterns, module+"/...")
	}
	others := slices.Clone(job.Pauses.Packages)
	for _, frame := range job.Pauses.Frames {
		others = append(others, packagesOf(frame)...)
	}
	for _, name := range others {
		// Only a path whose first element has a dot lies outside the standard library.
		if first, _, _ := strings.Cut(name, "/"); strings.Contains(strings.Trim(first, "."), ".") && !strings.ContainsAny(name, blanks+`="'`) {
			patterns = lists.Add(patterns, name)
		}
	}
	return patterns
}
