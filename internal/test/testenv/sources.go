package testenv

// Sources are a Go, a C++ and a Rust file that are hard to scan, as seeds for fuzzing.
var Sources = []string{
	"package shop\n\nimport \"time\"\n\n//go:norace\nfunc (r *Ring[T]) Push(v T) {\n\ttime.Sleep(d)\n\tgo func() { r.n++ }() // go\n\t_ = `a\nb`\n}\n\nvar f = func() { <-time.After(1) }\n",
	"#include <mutex>\n#define LOCK(m) \\\n  m.lock()\nnamespace shop {\ntemplate <class T> struct Ring : Base<T> {\n  Ring() : n{0} {}\n  int operator()(int) const { usleep(1'000); return R\"x(})x\"[0]; }\n" +
		"#if A\n  void f() {\n#else\n  void f(int) {\n#endif\n  /* } */ }\n};\nint g = 1;\n}\nTEST(Ring, Push) { '}'; }\n",
	"use std::sync::Arc;\nimpl<'a, T> Drop for Ring<'a, T> where T: Fn() -> u8 {\n  fn drop(&mut self) { /* /* */ */ sleep(r#\"}\"#); }\n}\n" +
		"static N: u8 = b'{';\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn pushes() { for _ in 0..3 { yield_now(); } }\n}\n",
}
