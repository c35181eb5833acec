package binaries

import "regexp"

// compilers are in order of preference: gcc's start-up files leave its name in every program.
var compilers = []struct {
	name    string
	version *regexp.Regexp
}{
	{"rustc", regexp.MustCompile(`rustc version (\d[\w.-]*)`)},
	{"clang", regexp.MustCompile(`clang version (\d[\d.]*)`)},
	{"gcc", regexp.MustCompile(`GCC: \([^)]*\) (\d[\d.]*)`)},
}

// Compiler names the compiler, as in "clang-19.1.7". It is empty when the file does not say.
func (f *File) Compiler() string {
	if f.elf == nil || f.elf.Section(".comment") == nil {
		return ""
	}
	comment, _ := f.elf.Section(".comment").Data()
	for _, compiler := range compilers {
		if match := compiler.version.FindSubmatch(comment); match != nil {
			return compiler.name + "-" + string(match[1])
		}
	}
	return ""
}

// Needed returns the shared libraries that the file asks for, as it spells them.
func (f *File) Needed() []string { return f.needed }
