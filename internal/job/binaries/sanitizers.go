package binaries

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"
)

// sanitizer is a runtime. Its short name is in its symbols and its library's name.
type sanitizer struct {
	name, short string
	// bundled is true when the larger runtimes hold a copy of this one.
	bundled bool
}

var sanitizers = []sanitizer{
	{name: "ThreadSanitizer", short: "tsan"},
	{name: "AddressSanitizer", short: "asan"},
	{name: "HWAddressSanitizer", short: "hwasan"},
	{name: "MemorySanitizer", short: "msan"},
	{name: "DataFlowSanitizer", short: "dfsan"},
	{name: "NumericalStabilitySanitizer", short: "nsan"},
	{name: "RealtimeSanitizer", short: "rtsan"},
	{name: "TypeSanitizer", short: "tysan"},
	{name: "LeakSanitizer", short: "lsan", bundled: true},
	{name: "UndefinedBehaviorSanitizer", short: "ubsan", bundled: true},
}

// Sanitizers names the sanitizer runtimes that the binary at path holds or loads.
// A file that cannot be read as a binary is an error.
func Sanitizers(path string) ([]string, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if reason := f.opaque(); reason != "" {
		return nil, fmt.Errorf("%s %s", path, reason)
	}
	if names := f.goSanitizers(); len(names) > 0 {
		return names, nil
	}
	texts, err := f.runtimeTexts()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	var names []string
	for _, s := range sanitizers {
		if f.loads(s) || (!s.bundled || len(names) == 0) && f.holds(s, texts) {
			names = append(names, s.name)
		}
	}
	return names, nil
}

// opaque says why the file's code cannot be examined, or nothing if it can.
func (f *File) opaque() string {
	head := make([]byte, 1024)
	n, _ := f.raw.ReadAt(head, 0)
	if bytes.Contains(head[:n], []byte("UPX!")) {
		return "is packed with UPX: check it before packing"
	}
	if f.elf != nil {
		if text := f.elf.Section(".text"); text != nil && text.Type == elf.SHT_NOBITS {
			return "holds only debug information: check the binary itself"
		}
	}
	return ""
}

func (f *File) goSanitizers() []string {
	info, err := buildinfo.Read(f.raw)
	if err != nil {
		return nil
	}
	byFlag := map[string]string{"-race": "Go race detector", "-asan": "AddressSanitizer", "-msan": "MemorySanitizer"}
	var names []string
	for _, setting := range info.Settings {
		if name := byFlag[setting.Key]; name != "" && setting.Value == "true" {
			names = append(names, name)
		}
	}
	return names
}

// An option that every full runtime has, and a message of UBSan's minimal one.
const (
	commonOption   = "stack_trace_format"
	minimalMessage = "ubsan: too many errors\n"
)

// runtimeTexts looks for what survives stripping. The texts must end in NUL, as in C, which
// keeps a Go or Rust program that merely mentions a sanitizer from matching.
func (f *File) runtimeTexts() (map[string]bool, error) {
	texts := []string{commonOption, minimalMessage}
	for _, s := range sanitizers {
		texts = append(texts, s.name, s.entry())
	}
	for i := range texts {
		texts[i] += "\x00"
	}
	found, err := search(f.whole(), texts...)
	trimmed := map[string]bool{}
	for text := range found {
		trimmed[strings.TrimSuffix(text, "\x00")] = true
	}
	return trimmed, err
}

// entry is a symbol that the runtime's users import.
func (s sanitizer) entry() string { return "__" + s.short + "_init" }

func (s sanitizer) owns(symbol string) bool {
	return symbol == s.entry() || s.short == "ubsan" && strings.HasPrefix(symbol, "__ubsan_handle_")
}

func (s sanitizer) isLibrary(file string) bool {
	name := strings.TrimPrefix(path.Base(file), "lib")
	return strings.HasPrefix(name, s.short+".") ||
		strings.HasPrefix(name, "clang_rt."+s.short) ||
		strings.HasPrefix(name, "rustc") && strings.Contains(name, "_rt."+s.short)
}

func (f *File) loads(s sanitizer) bool {
	for symbol := range f.imported {
		if s.owns(symbol) {
			return true
		}
	}
	return slices.ContainsFunc(f.needed, s.isLibrary)
}

func (f *File) holds(s sanitizer, texts map[string]bool) bool {
	for symbol := range f.defined {
		if s.owns(symbol) {
			return true
		}
	}
	// With its section headers removed, an ELF file's imports show only as text.
	headless := f.elf != nil && len(f.elf.Sections) == 0
	return texts[commonOption] && texts[s.name] ||
		headless && texts[s.entry()] ||
		s.short == "ubsan" && texts[minimalMessage]
}
