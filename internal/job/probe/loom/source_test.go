package loom

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func codeOf(source string) *code {
	c := newCode(func(path string) string { return path })
	c.complete = true
	c.add(parseRust("a.rs", []byte(source)))
	return c
}

func TestInvisibleTypes(t *testing.T) {
	const source = `use std::{fmt, sync::{atomic::{AtomicBool, Ordering}, Arc as Shared}, thread::{self}};
#[cfg(not(all(test, loom)))]
use std::sync::{Mutex, RwLock};
#[cfg(not(loom))]
mod real { pub fn f(a: [u8; 2]) { std::thread::yield_now(); } }
// std::sync::Barrier /* and
const NAME: &str = r#"std::sync::Once "quoted""#; /* /* std::sync::Once */ std::sync::Once */
fn f<'a>(quote: char) { if quote == '"' { std::thread::spawn(|| core::sync::atomic::AtomicU8::new(0)); } }
cfg_if! { if #[cfg(loom)] { use loom::sync::Condvar; } else { use std::sync::Condvar; } }
mod plain { #![cfg(not(loom))] use std::sync::Weak; fn g() {} use std::sync::Once; }
#[cfg(feature = "extra")] use std::sync::mpsc::*;
`
	want := []string{
		"a.rs:1: std::sync::atomic::AtomicBool", "a.rs:1: std::sync::Arc", "a.rs:1: std::thread",
		"a.rs:8: std::thread::spawn", "a.rs:8: core::sync::atomic::AtomicU8", "a.rs:11: std::sync::mpsc::*",
	}
	for name, text := range map[string]string{"as written": source, "from Windows": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
		if diff := cmp.Diff(want, codeOf(text).invisible()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for end := range source {
		codeOf(source[:end]).invisible() // source that is cut anywhere must not panic or hang
	}
}

func TestBoundsBelongToTheTestsThatReachThem(t *testing.T) {
	c := codeOf(`fn model(f: fn()) {
    let mut b = Builder::new();
    b.preemption_bound = Some(2);
    b.max_duration = Some(std::time::Duration::from_secs(1_000));
    b.max_permutations = None;
    b.check(f)
}
#[test] fn helped() { model(|| {}) }
#[test] fn direct() { loom::model(|| {}) /* b.max_permutations = Some(1); b.check() */ }
#[test]
#[should_panic]
fn computed() { let mut b = Builder::new(); b.max_permutations = Some(limit()); assert!(b.max_branches == 1); b.check(f) }
#[test] fn by_variable() { std::env::set_var("LOOM_MAX_PREEMPTIONS", "1"); loom::model(f) }
`)
	helper := []string{"preemption_bound at a.rs:3 = 2", "max_duration at a.rs:4 = 1000"}
	for test, want := range map[string][]string{
		"tests::helped": helper, "made_by_a_macro": helper, "direct": nil,
		"computed":    {"max_permutations at a.rs:12"},
		"by_variable": {"LOOM_MAX_PREEMPTIONS at a.rs:13 = 1"},
	} {
		var got []string
		for _, limit := range c.boundsOf(test) {
			if got = append(got, limit.origin); limit.value != nil {
				got[len(got)-1] += fmt.Sprint(" = ", *limit.value)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", test, diff)
		}
	}
}
