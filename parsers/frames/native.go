package frames

import (
	"path"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

var (
	runtimeFolders = []string{
		"/usr/include/", "/include/c++/", "/usr/lib/gcc/", "/libsanitizer/", "/compiler-rt/", "/libstdc++-v3/", "/libcxx/",
		"/sysdeps/", "/nptl/", "/rustc/", "/rust/deps/", "/rustlib/src/", "/library/std/", "/library/core/", "/library/alloc/",
		"/googletest/", "/googlemock/", "/<compiler-generated>", "/tsan_interceptors", "/sanitizer_common_",
	}
	runtimeModules = []string{
		"libtsan", "libclang_rt.", "libstdc++", "libc++", "libc.so", "libc-", "libpthread", "libgcc_s", "ld-linux", "ld-musl",
		"libgomp", "libomp", "libsystem_", "libdispatch", "libdyld", "libswift", "libobjc", "libgtest", "libgmock", "vgpreload_",
	}
	appleFrameworks = wordSet("Foundation CoreFoundation CFNetwork CoreData UIKit UIKitCore AppKit SwiftUI Combine XCTest XCTestCore dyld")
	runtimeScopes   = wordSet("std core alloc __gnu_cxx __cxxabiv1 __tsan __sanitizer __rustc testing Catch doctest loom generator scoped_tls")
	// The runtime wraps these, and in some builds gives them the program as their module and no file.
	interceptorPrefixes = []string{
		"__tsan", "__interceptor_", "___interceptor_", "wrap_", "__sanitizer", "__gthread_", "__libc_", "__rust_", "__cxa_",
		"pthread_", "sem_", "epoll_", "operator new", "operator delete",
	}
	interceptors = wordSet(`malloc calloc realloc reallocarray free cfree posix_memalign aligned_alloc memalign valloc mmap munmap
		memcpy memmove memset memcmp memchr memrchr memmem bcmp bcopy bzero strlen strnlen strcpy strncpy strcat strncat strcmp
		strncmp strcasecmp strncasecmp strchr strrchr strstr strdup strndup strtok strtol strtoll strspn strcspn strerror wcslen
		open open64 openat creat close dup dup2 dup3 pipe pipe2 read write pread pwrite pread64 pwrite64 readv writev fstat
		socket socketpair accept accept4 connect bind listen send sendto sendmsg recv recvfrom recvmsg poll eventfd
		fopen fclose fread fwrite fflush fgets fputs puts printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf
		sscanf qsort bsearch localtime localtime_r gmtime gmtime_r mktime time tzset getenv setenv getaddrinfo
		sleep usleep nanosleep raise kill signal sigaction fork abort exit _exit _start start_thread clone clone3`)
	rustStandard = lazyregexp.New(`^<?(?:std|core|alloc|hashbrown)::`)
	loomCrates   = lazyregexp.New(`/(?:loom|generator|scoped-tls)-\d[^/]*/src/`)
)

func isNativeRuntime(frame parsers.Frame) bool {
	file := "/" + ToSlash(frame.File)
	if hasAnyPrefix(path.Base(frame.Module), runtimeModules) || containsAny(file, runtimeFolders) {
		return true
	}
	if module, _, _ := strings.Cut(frame.Module, ":"); appleFrameworks[module] {
		return true
	}
	if strings.HasSuffix(file, ".rs") {
		// Apple's symbolizer prints a file without its folder.
		return loomCrates.MatchString(file) || path.Dir(file) == "/" && rustStandard.MatchString(frame.Function)
	}
	if frame.Module == "" && path.Dir(file) == "/" && isBareRuntime(frame) {
		return true
	}
	if frame.Line == 0 && (interceptors[frame.Function] || hasAnyPrefix(frame.Function, interceptorPrefixes)) {
		return true
	}
	if !strings.Contains(frame.Function, "::") {
		return false
	}
	parts := parseNativeName(frame).parts
	if len(parts) < 2 || !runtimeScopes[parts[0]] {
		return false
	}
	// A project may well have a namespace "core" or "testing" of its own.
	return frame.Line == 0 || parts[0] == "std" || strings.HasPrefix(parts[0], "__")
}

var (
	bareRuntimeFile = lazyregexp.New(
		`^(?:vg_replace_\w+\.c|hg_intercepts\.c|drd_\w+_intercepts\.c|pthread_\w+\.c|allocatestack\.c|libc[-_]start\w*\.[ch]|gthr-\w+\.h|gtest(?:-\w+)*\.(?:cc|h)|.*\.S)$`)
	reservedName = lazyregexp.New(`^(?:__[A-Za-z]|_IO_|_dl_|_int_|\(below main\))`)
)

// isBareRuntime is for Valgrind, which prints neither the folder of a file nor its module.
func isBareRuntime(frame parsers.Frame) bool {
	return bareRuntimeFile.MatchString(frame.File) || reservedName.MatchString(frame.Function) || interceptors[frame.Function] && frame.File == frame.Function+".c"
}

var plainCName = lazyregexp.New(`^[a-z_][a-z0-9_]*$`)

// startsWithInterceptor finds the wrapped C functions that are not known by name. clang links them
// into the program, where they alone have no source line.
func startsWithInterceptor(stack []parsers.Frame) bool {
	return len(stack) > 1 && stack[0].Line == 0 && stack[1].Line > 0 &&
		stack[0].Module != "" && stack[0].Module == stack[1].Module && plainCName.MatchString(stack[0].Function)
}

// nativeName is a C, C++, Rust or Swift name without its parameters and type arguments.
type nativeName struct {
	// parts are the scopes and the name. For a closure they are those of the function around it.
	parts   []string
	closure bool
	// local is true when the function may have internal linkage, and member when it is surely a class's.
	local, member bool
}

func (n nativeName) String() string { return strings.Join(n.parts, "::") }

// objcMethod matches "-[Class selector:]", and a block in it: "__21-[Class selector:]_block_invoke_2".
var objcMethod = lazyregexp.New(`^(__\d+)?([-+]\[[^\]]+\])`)

func parseNativeName(frame parsers.Frame) nativeName {
	if m := objcMethod.FindStringSubmatch(frame.Function); m != nil {
		return nativeName{parts: []string{m[2]}, closure: m[1] != "", member: true}
	}
	switch {
	case strings.HasSuffix(frame.File, ".rs") || strings.HasPrefix(frame.Function, "<"):
		return parseRustName(frame.Function)
	case strings.HasSuffix(frame.File, ".swift"):
		return parseSwiftName(frame.Function)
	}
	return knownCppName(frame.Function)
}

var (
	rustImpl     = lazyregexp.New(`^<(?:&(?:mut )?|dyn )?([\w:]+)`)
	swiftWrapper = lazyregexp.New(`^(?:(?:implicit )?closure #\d+ in |partial apply for |specialized |static )+`)
)

// parseRustName reads both of Rust's schemes alike: "<a::T as b::Trait>::f" is "a::T::f".
func parseRustName(function string) nativeName {
	plain := withoutBracketed(function, '<', '>')
	if m := rustImpl.FindStringSubmatch(function); m != nil {
		plain = m[1] + plain
	}
	name := nativeName{member: true}
	for part := range strings.SplitSeq(plain, "::") {
		if strings.HasPrefix(part, "{") {
			name.closure = name.closure || strings.Contains(part, "closure")
		} else if part != "" {
			name.parts = append(name.parts, part)
		}
	}
	return name
}

func parseSwiftName(function string) nativeName {
	wrapper := swiftWrapper.FindString(function)
	plain := withoutBracketed(withoutBracketed(function[len(wrapper):], '<', '>'), '(', ')')
	return nativeName{parts: []string{plain}, closure: strings.Contains(wrapper, "closure"), member: strings.Contains(plain, ".")}
}

// resolvedName is the name of the innermost frame, with what its callers show of it.
func resolvedName(stack []parsers.Frame) nativeName {
	name := parseNativeName(stack[0])
	if name.closure && len(name.parts) == 0 {
		return enclosingFunction(stack)
	}
	return name
}

func nativeIdentity(stack []parsers.Frame) string {
	name := resolvedName(stack)
	file := ""
	if stack[0].Line > 0 {
		file = path.Base(ToSlash(stack[0].File))
	}
	identity := name.String()
	if name.mayLoseScope(file) {
		identity = file + ":" + name.parts[len(name.parts)-1]
	}
	if name.closure {
		identity = file + ":" + identity + ".closure"
	}
	return identity
}
