package binaries

import (
	"slices"
	"strings"
)

// TSan is what a binary shows of ThreadSanitizer.
type TSan struct {
	// Runtime is true when the binary holds the runtime or loads it.
	Runtime bool
	// Instrumented is true when some of its own code was compiled with the detector.
	Instrumented bool
	// Evidence says what shows that, or what is wrong and how to mend it.
	Evidence string
}

const compileAdvice = "pass -fsanitize=thread when compiling as well as when linking (Rust: -Zsanitizer=thread)"

// TSan tells code that was compiled with ThreadSanitizer from code that was only linked with it.
func (f *File) TSan() TSan {
	for symbol := range f.imported {
		if isTSanHook(symbol) {
			return TSan{true, true, "its code calls ThreadSanitizer's hooks"}
		}
	}
	_, named := f.defined["tsan.module_ctor"]
	switch {
	case !f.hasTSanRuntime():
		return TSan{Evidence: "it was built without ThreadSanitizer: " + compileAdvice}
	case named || f.constructsTSanModule():
		return TSan{true, true, "it holds modules compiled with ThreadSanitizer"}
	case !f.decodable() && !f.loads(threadSanitizer):
		return TSan{Runtime: true, Evidence: "it holds the ThreadSanitizer runtime, but no instrumented code can be found on this platform: test a build that is not stripped"}
	}
	return TSan{Runtime: true, Evidence: "it is linked with the ThreadSanitizer runtime, but its code is not instrumented: " + compileAdvice}
}

var threadSanitizer = sanitizers[0]

// IsTSanLibrary reports whether path names the shared ThreadSanitizer runtime.
func IsTSanLibrary(path string) bool { return threadSanitizer.isLibrary(path) }

// isTSanHook leaves out the annotations, such as __tsan_acquire, that plain code may call.
func isTSanHook(symbol string) bool {
	return slices.ContainsFunc([]string{"__tsan_func_entry", "__tsan_read", "__tsan_write", "__tsan_unaligned_"},
		func(prefix string) bool { return strings.HasPrefix(symbol, prefix) })
}

func (f *File) hasTSanRuntime() bool {
	if _, defined := f.defined["__tsan_init"]; defined || f.loads(threadSanitizer) {
		return true
	}
	name, option := threadSanitizer.name+"\x00", commonOption+"\x00"
	found, err := search(f.constants(), name, option)
	return err == nil && found[name] && found[option]
}

// constructsTSanModule looks for the constructor that the compiler gives each instrumented module,
// which only calls __tsan_init. That needs no symbols: the runtime lists __tsan_init in .preinit_array.
func (f *File) constructsTSanModule() bool {
	if !f.decodable() {
		return false
	}
	code := newImage(f.elf)
	inits := code.pointers(".preinit_array")
	if address, ok := f.defined["__tsan_init"]; ok {
		inits = []uint64{address}
	}
	for _, constructor := range code.pointers(".init_array") {
		if target, ok := code.firstCall(constructor); ok && slices.Contains(inits, target) {
			return true
		}
	}
	return false
}

// ConstantText returns what the named function of the sanitizer interface returns, such as
// __tsan_default_options. It is empty when the binary has no such function, and known is false
// when the function does more than return a literal, or may have lost its name to stripping.
func (f *File) ConstantText(function string) (text string, known bool) {
	address, defined := f.defined[function]
	if !defined {
		// The shared runtime can find the function only by name. A built-in one has its own stub.
		return "", f.loads(threadSanitizer) || !f.hasTSanRuntime()
	}
	if !f.decodable() {
		return "", false
	}
	return newImage(f.elf).returnedText(address)
}
