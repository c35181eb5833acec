package binaries

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Unit is a source file that was compiled into a binary without ThreadSanitizer.
type Unit struct {
	// Name is the file's base name. Path is empty without debug information.
	Name, Path string
	// Functions are the bare names of those in it that the compiler would have instrumented.
	// Without debug information they are only the static ones.
	Functions []string
}

// Unwatched is the code of a binary that ThreadSanitizer cannot see into.
type Unwatched struct {
	Units []Unit
	// Loose has the bare names of such functions whose file the binary does not give.
	Loose map[string]bool
	// Stripped is true when the binary names no source file.
	Stripped bool
}

// Unwatched finds the units among those whose base name is wanted. The symbol table lists each
// file before its local symbols, and an instrumented file has the detector's constructor among them.
// With evenStripped, the functions of a binary that names no file are read too.
func (f *File) Unwatched(wanted func(name string) bool, evenStripped bool) Unwatched {
	found := Unwatched{Loose: map[string]bool{}}
	if f.elf == nil {
		return found
	}
	symbols, _ := f.elf.Symbols()
	files := filesIn(symbols)
	if found.Stripped = len(files) == 0; found.Stripped {
		symbols, _ = f.elf.DynamicSymbols()
	}
	files = slices.DeleteFunc(files, func(file symbolFile) bool { return file.instrumented || !wanted(file.name) })
	if len(files) == 0 && (!found.Stripped || !evenStripped) {
		return found
	}
	needsHooks := f.hookFinder()
	blind := slices.DeleteFunc(symbols, func(symbol elf.Symbol) bool { return !isFunction(symbol) || !needsHooks(symbol) })
	slices.SortFunc(blind, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	placed := map[uint64]bool{}
	f.eachDebugUnit(func(source string, ranges [][2]uint64) {
		unit := Unit{Name: path.Base(source), Path: source}
		for _, span := range ranges {
			at, _ := slices.BinarySearchFunc(blind, span[0], func(symbol elf.Symbol, start uint64) int { return cmp.Compare(symbol.Value, start) })
			// The linker moves the ranges of discarded code to address 0 or 1.
			for ; span[0] > 1 && at < len(blind) && blind[at].Value < span[1]; at++ {
				unit.Functions, placed[blind[at].Value] = append(unit.Functions, bareName(blind[at].Name)), true
			}
		}
		if len(unit.Functions) > 0 && slices.ContainsFunc(files, func(file symbolFile) bool { return file.name == unit.Name }) {
			found.Units = append(found.Units, unit)
		}
	})
	for _, file := range files {
		unit := Unit{Name: file.name}
		for _, symbol := range file.functions {
			if !placed[symbol.Value] && needsHooks(symbol) {
				unit.Functions = append(unit.Functions, bareName(symbol.Name))
			}
		}
		found.Units = append(found.Units, unit)
	}
	for _, symbol := range blind {
		if !placed[symbol.Value] {
			found.Loose[bareName(symbol.Name)] = true
		}
	}
	return found
}

type symbolFile struct {
	name         string
	instrumented bool
	functions    []elf.Symbol
}

func filesIn(symbols []elf.Symbol) []symbolFile {
	var files []symbolFile
	for _, symbol := range symbols {
		switch last := len(files) - 1; {
		case elf.ST_TYPE(symbol.Info) == elf.STT_FILE:
			files = append(files, symbolFile{name: path.Base(symbol.Name)})
		case last < 0 || elf.ST_BIND(symbol.Info) != elf.STB_LOCAL:
		case strings.HasPrefix(symbol.Name, "tsan.module_ctor"), strings.Contains(symbol.Name, "_sub_I_00099_"):
			files[last].instrumented = true
		case isFunction(symbol):
			files[last].functions = append(files[last].functions, symbol)
		}
	}
	return files
}

// isFunction leaves out what the compiler writes to construct globals, which runs before any thread.
func isFunction(symbol elf.Symbol) bool {
	return elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF && symbol.Size > 0 &&
		!slices.ContainsFunc([]string{"_sub_I_", "_sub_D_", "__static_initialization_and_destruction", "__cxx_global_"},
			func(part string) bool { return strings.Contains(symbol.Name, part) })
}

// bareName has no scope, parameters or suffix such as .cold.
func bareName(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, ".")
	name := demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(12))
	name, _, _ = strings.Cut(name, "[abi:")
	return name[strings.LastIndex(name, ":")+1:]
}

func (f *File) eachDebugUnit(visit func(source string, ranges [][2]uint64)) {
	data, err := f.elf.DWARF()
	if err != nil {
		return
	}
	for reader := data.Reader(); ; reader.SkipChildren() {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return
		}
		source, _ := entry.Val(dwarf.AttrName).(string)
		if dir, _ := entry.Val(dwarf.AttrCompDir).(string); source != "" && !path.IsAbs(source) {
			source = path.Join(dir, source)
		}
		// A unit that has no name, or is a link-time optimiser's, does not say whose code it holds.
		if ranges, err := data.Ranges(entry); err == nil && source != "" && !strings.HasSuffix(source, "<artificial>") {
			visit(path.Clean(source), ranges)
		}
	}
}

// StartsThreads reports whether the binary's own code can start a thread.
func (f *File) StartsThreads() bool { return f.threaded }

// Libraries names the shared libraries that the binary loads.
func (f *File) Libraries() []string { return f.needed }

func startsThread(symbol string) bool {
	return symbol == "pthread_create" || symbol == "thrd_create" || symbol == "__kmpc_fork_call" ||
		symbol == "uv_thread_create" || symbol == "g_thread_new" ||
		slices.ContainsFunc([]string{"_ZNSt6thread15_M_start_thread", "GOMP_parallel", "_ZN5boost6thread21start_thread", "_ZN7QThread5start", "_ZN3tbb"},
			func(prefix string) bool { return strings.HasPrefix(symbol, prefix) })
}
