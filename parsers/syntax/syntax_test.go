package syntax

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func TestFunctions(t *testing.T) {
	for _, c := range []struct {
		language   Language
		text, want string
	}{
		{Go, "package p\nfunc (s *Box[T]) Put() {\n go func() {}()\n}\nvar hook = func() {}\nfunc asm()", "(*Box).Put:2-4 (*Box).Put:3-3 hook:5-5"},
		{C, "namespace a::b { class API R final : public B<int> {\npublic:\n R() : x_{1}, y_(2) {\n}\n ~R() {}\n};\n}", "a::b::R::R:3-4 a::b::R::~R:5-5"},
		{C, "template <class T = int>\nstd::function<void(int)> R<T>::get() const noexcept(true) REQUIRES(mu) {\n}", "R::get:1-3"},
		{C, "struct R { bool operator==(R o) { }\n void operator()() { } };", "R::operator==:1-1 R::operator():2-2"},
		{C, "int t[] = {1};\nstd::atomic<int> n{0};\nauto f = [](int) { };\nextern \"C\" {\nstruct s *g(void) { }\n}", "f:3-3 g:5-5"},
		{C, "#if A\nvoid f(int) {\n#else\nvoid f() {\n#endif\n}\nvoid g() { }", "f:4-6 g:7-7"},
		{C, "#define B \\\r\n {\r\nvoid f() { char c = '}'; R\"x(})\")x\"; 1'000; // }\\\n}\n/* } */ }", "f:3-5"},
		{C, "namespace a _VISIBLE(default) { void f() { } }", "a::f:1-1"},
		{C, "#error don't\nTEST_F(Ring, Wraps) { }\nTEST_CASE(\"it works\") { }", "Ring.Wraps:2-2(test) it works:3-3(test)"},
		{C, "__attribute__((no_sanitize(\"thread\")))\nstatic int peek(void) { }", "peek:1-2"},
		{Rust, "impl<'a, T: Fn() -> u8> Drop for Ring<'a, T> where T: Send {\n fn drop(&'a mut self) -> [u8; 2] { '}'; r#\"\"}\"#; /* /* } */ } */\n}\n}", "Ring::drop:2-3"},
		{Rust, "use a::{b, c};\nstruct S { f: fn() }\n#[cfg(all(test, loom))]\nmod tests {\n#[ignore = \"slow\"]\nfn t() {}\n}\n#[cfg(not(test))] fn u() {}", "tests::t:5-6(test) u:8-8"},
	} {
		file := Parse(c.language, []byte(c.text))
		var got []string
		for _, f := range file.Functions {
			got = append(got, fmt.Sprintf("%s:%d-%d%s", f.Name, file.Tokens[f.First].Line, file.Tokens[f.Last].Line, map[bool]string{true: "(test)"}[f.Test]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\ngot  %v\nwant %s", c.text, got, c.want)
		}
	}
}

func TestAnyTextGivesSoundSpans(t *testing.T) {
	pieces := strings.Fields(`{ } ( ) [ ] < > ; : :: = " ' \ /* */ // # #if #else #endif R" r#" f TEST fn func package impl struct operator namespace extern`)
	fuzzing.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append(pieces, "\n"))).Draw(t, "pieces"), " ")
		for _, language := range []Language{Go, C, Rust} {
			file := Parse(language, []byte(text))
			for _, f := range file.Functions {
				if f.First > f.Body || f.Body > f.Last || f.Last >= len(file.Tokens) {
					t.Fatalf("%+v in %d tokens", f, len(file.Tokens))
				}
			}
		}
	})
}
