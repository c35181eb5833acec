package gate_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

var loomCrate = map[string]string{
	"Cargo.toml": `[package]
name = "tally"
version = "0.1.0"
edition = "2021"

[target.'cfg(loom)'.dependencies]
loom = { version = "0.7", features = ["checkpoint"] }

[lints.rust]
unexpected_cfgs = "allow"
`,
	"src/lib.rs": `#[cfg(loom)]
pub use loom::sync::atomic::AtomicUsize;
#[cfg(not(loom))]
pub use std::sync::atomic::AtomicUsize;

pub static NAMES: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
`,
	"tests/models.rs": `#![cfg(loom)]
use loom::{cell::UnsafeCell, model::Builder, sync::{Arc, Mutex}, thread};
use std::sync::atomic::Ordering::SeqCst;
use tally::AtomicUsize;

fn twice<T: Default + 'static>(add: fn(&T)) -> Arc<T> {
    let count = Arc::new(T::default());
    let theirs = count.clone();
    let other = thread::spawn(move || add(&theirs));
    add(&count);
    other.join().unwrap();
    count
}
fn sound() {
    let count = twice(|n: &AtomicUsize| { n.fetch_add(1, SeqCst); });
    assert_eq!(count.load(SeqCst), 2);
}
// Only a preemption loses the update, so the first schedule passes.
fn lossy() {
    let count = twice(|n: &Mutex<u8>| { let seen = *n.lock().unwrap(); *n.lock().unwrap() = seen + 1 });
    let total = *count.lock().unwrap();
    assert_eq!(total, 2);
}

#[test] fn clean() { loom::model(sound) }
#[test] fn built() { Builder::new().check(sound) }
#[test] fn no_model() {}
#[test] fn skips() { loom::model(|| { loom::stop_exploring(); lossy() }) }
#[test] fn wrong() { assert_eq!(1, 2) }
#[test] #[ignore] fn slow() { loom::model(sound) }
#[test] fn loses_update() { loom::model(lossy) }
#[test] fn pruned() {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(0);
    builder.check(sound);
}
#[test] fn capped() {
    let mut builder = Builder::new();
    builder.max_permutations = Some(1);
    builder.checkpoint_interval = 1;
    builder.check(lossy);
}
#[test] fn races() {
    loom::model(|| {
        let cell = std::rc::Rc::new(UnsafeCell::new(0));
        let theirs = cell.clone();
        let other = thread::spawn(move || theirs.with_mut(|n| unsafe { *n = 1 }));
        cell.with_mut(|n| unsafe { *n = 2 });
        other.join().unwrap();
    })
}
#[test] fn deadlocks() {
    loom::model(|| {
        let locks = Arc::new((Mutex::new(0), Mutex::new(0)));
        let theirs = locks.clone();
        let other = thread::spawn(move || { let _held = (theirs.0.lock(), theirs.1.lock()); });
        drop((locks.1.lock(), locks.0.lock()));
        other.join().unwrap();
    })
}
`,
}

func TestLoom(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "cargo")
	// Each row has the same crate, with the same old dates, so that Cargo builds it once for all of them.
	target := "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")
	first := t.TempDir()
	testenv.WriteFiles(t, first, loomCrate)
	for _, flags := range []string{"RUSTFLAGS=--cfg loom", "RUSTFLAGS="} {
		testenv.Command{Dir: first, Env: []string{target, flags}}.MustRun(t, "cargo", "test", "--no-run")
	}

	rows := slices.Concat(loomHonestRows(), loomFalseGreenRows(), loomFailureRows(target), loomSuppressedRows())
	for i, r := range rows {
		rows[i].env = append([]string{target, "RUSTFLAGS=--cfg loom"}, r.env...)
		rows[i].files = map[string]string{".gitignore": "*\n!.racedesk.yaml\n"}
		maps.Copy(rows[i].files, r.files)
		rows[i].before = func(t *testing.T, repo testenv.Repo) {
			testenv.Command{Dir: repo.Dir}.MustRun(t, "cp", "-a", first+"/.", ".")
		}
	}
	runRows(t, rows)
}

func cargoTest(args ...string) []string {
	return append([]string{"cargo", "test", "--test", "models", "--"}, args...)
}
func nextest(args ...string) []string { return append([]string{"cargo", "nextest", "run"}, args...) }

func declaring(bounds string) map[string]string {
	return map[string]string{".racedesk.yaml": "workloads:\n  models:\n    bounds: {" + bounds + "}\n"}
}

func wantModels(count int, exploration triage.Exploration) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		t.Helper()
		if models := got.record.Models; models == nil || models.Count != count || models.Exploration != exploration {
			t.Fatalf("models %+v, want %d, %s", models, count, exploration)
		}
		if strings.Contains(got.log, "Completed in") || strings.Contains(got.log, "successes:") {
			t.Errorf("the log holds what racedesk asked for:\n%s", got.log)
		}
	}
}

func loomHonestRows() []row {
	workload, completed := []string{"--workload", "models"}, triage.ExplorationCompleted
	return []row{
		{name: "clean", command: []string{"cargo", "test", "--", "clean", "no_model", "slow"}, check: func(t *testing.T, got outcome) {
			wantModels(1, completed)(t, got)
			wantTests(1, 1)(t, got)
			record := got.record
			if record.Models.Iterations < 2 || !strings.HasPrefix(record.Toolchain, "rustc-") || !strings.HasPrefix(record.Dependencies["loom"], "0.7.") {
				t.Errorf("%d iterations, toolchain %s, dependencies %v", record.Models.Iterations, record.Toolchain, record.Dependencies)
			}
			if want := []string{"src/lib.rs:6: std::sync::Mutex"}; !slices.Equal(record.Models.Invisible, want) {
				t.Errorf("invisible %q, want %q", record.Models.Invisible, want)
			}
		}},
		{name: "clean under nextest", tools: []string{"cargo-nextest"}, command: nextest("clean", "built", "no_model"), check: wantModels(2, completed)},
		{name: "clean with output not captured", command: cargoTest("clean", "built", "--nocapture", "--test-threads=1"), check: wantModels(2, completed)},
		{name: "clean with Builder::check", command: cargoTest("built"), check: wantModels(1, completed)},
		{name: "a limit that was not reached", env: []string{"LOOM_MAX_PERMUTATIONS=2"}, command: cargoTest("clean"), check: wantModels(1, completed)},
		{name: "a declared bound", files: declaring("preemptions: 1"), flags: workload, env: []string{"LOOM_MAX_PREEMPTIONS=1"}, command: cargoTest("clean"),
			check: wantModels(1, triage.ExplorationStopped)},
		{name: "a declared bound in code", files: declaring("preemptions: 0"), flags: workload, command: cargoTest("pruned")},
		{name: "the user's own runner", command: cargoTest("clean"), check: func(t *testing.T, got outcome) { wantText(t, got.log, "through wrap") },
			files: map[string]string{".cargo/config.toml": "[target.'cfg(unix)']\nrunner = './wrap'\n", "wrap": "#!/bin/sh\necho through wrap\nexec \"$@\"\n"}},
	}
}

func loomFalseGreenRows() []row {
	bound, nothing := codes(triage.CodeModelBound), codes(triage.CodeNothingRan)
	return []row{
		{name: "no --cfg loom", env: []string{"RUSTFLAGS="}, command: cargoTest(), want: codes(triage.CodeNotInstrumented), allow: nothing},
		{name: "a filter that matches nothing", command: cargoTest("none"), want: nothing},
		{name: "no model among the tests", command: cargoTest("no_model"), want: nothing},
		{name: "no model under nextest", tools: []string{"cargo-nextest"}, command: nextest("no_model"), want: nothing},
		{name: "only an ignored model", command: cargoTest("slow"), want: nothing},
		{name: "preemptions from a script", script: "LOOM_MAX_PREEMPTIONS=0 cargo test --test models loses_update", want: bound},
		{name: "preemptions in code", command: cargoTest("pruned"), want: bound},
		{name: "tighter than declared", files: declaring("preemptions: 3"), flags: []string{"--workload", "models"}, env: []string{"LOOM_MAX_PREEMPTIONS=1"},
			command: cargoTest("clean"), want: bound},
		{name: "stopped at the permutations", env: []string{"LOOM_MAX_PERMUTATIONS=2", "LOOM_CHECKPOINT_INTERVAL=1"}, command: cargoTest("loses_update"),
			want: bound, check: wantModels(1, triage.ExplorationStopped)},
		{name: "stopped by the clock before it began", tools: []string{"cargo-nextest"}, env: []string{"LOOM_MAX_DURATION=0", "LOOM_CHECKPOINT_INTERVAL=1"},
			command: nextest("loses_update"), want: codes(triage.CodeModelBound), allow: nothing},
		{name: "a limit that Builder::check keeps quiet", env: []string{"LOOM_MAX_DURATION=600"}, command: cargoTest("built"),
			want: bound, check: wantModels(1, triage.ExplorationUnknown)},
		{name: "exploration turned off in code", command: cargoTest("skips"), want: codes(triage.CodeUnexplainedExclusion)},
		{name: "permutations in code", command: cargoTest("clean", "capped"), want: bound},
		{name: "the branch limit", env: []string{"LOOM_MAX_BRANCHES=2"}, command: cargoTest("clean"), want: bound, allow: codes(triage.CodeCrashed)},
		{name: "a stale checkpoint", env: []string{"LOOM_CHECKPOINT_FILE=state.json", "LOOM_CHECKPOINT_INTERVAL=1"},
			script: "cargo test --test models clean && cargo test --test models clean", want: bound},
	}
}

func loomFailureRows(target string) []row {
	finding := codes(triage.CodeFinding)
	replays := func(test, message string) func(*testing.T, outcome) {
		return func(t *testing.T, got outcome) {
			if got.record.RaceCount != 1 || !strings.Contains(got.record.FirstConflict, "tests/models.rs:") || len(got.record.Models.Replays) != 1 {
				t.Fatalf("%d conflicts, the first at %q, replays %+v", got.record.RaceCount, got.record.FirstConflict, got.record.Models.Replays)
			}
			replay := got.record.Models.Replays[0]
			log, err := os.ReadFile(filepath.Join(got.out, replay.Log))
			if err != nil || replay.Test != test || replay.Checkpoint == "" {
				t.Fatalf("replay %+v: %v", replay, err)
			}
			wantText(t, string(log), message, "stack backtrace")
			again := testenv.Command{Dir: got.repo.Dir, Env: []string{target}}.Run(t, "sh", "-c", replay.Command)
			wantText(t, again.Stderr, message)
		}
	}
	return []row{
		{name: "a race", command: cargoTest("races", "clean"), want: finding, check: replays("races", "write one: thread")},
		{name: "a race under nextest, ignored", tools: []string{"cargo-nextest"}, script: "cargo nextest run races || true", want: finding, check: replays("races", "Causality violation")},
		{name: "an assertion in a model", env: []string{"RUST_BACKTRACE=0"}, command: cargoTest("loses_update"), want: finding, check: replays("loses_update", "left: 1")},
		{name: "a deadlock that aborts", command: cargoTest("deadlocks"), want: finding, allow: codes(triage.CodeCrashed), check: replays("deadlocks", "deadlock; threads")},
		{name: "a race with its output dropped", script: "cargo test --test models races >/dev/null 2>&1; cargo test --test models clean", want: finding},
	}
}

func loomSuppressedRows() []row {
	rule := map[string]string{"known.supp": strings.Replace(restockRule(30)["tsan.supp"], "race:^restock$", "# cluster: v1-bfce1a67d2277d09", 1)}
	flags, then := []string{"--suppressions", "known.supp"}, " && echo 1 >steps"
	goesOn := func(t *testing.T, got outcome) {
		wantSteps("1\n")(t, got)
		if got.record.RaceCount != 1 {
			t.Errorf("%d conflicts, want 1", got.record.RaceCount)
		}
	}
	return []row{
		{name: "the job goes on after a suppressed race", files: rule, flags: flags, script: "cargo test -- races clean" + then, check: goesOn},
		{name: "and under nextest", tools: []string{"cargo-nextest"}, files: rule, flags: flags, script: "cargo nextest run races clean" + then, check: goesOn},
		{name: "but not after a failed test", files: rule, flags: flags, script: "cargo test --test models -- races wrong" + then,
			want: codes(triage.CodeTestFailed), allow: codes(triage.CodeCrashed), check: wantSteps("")},
		{name: "nor after another conflict", files: rule, flags: flags, script: "cargo test --test models -- races loses_update" + then,
			want: codes(triage.CodeFinding), check: wantSteps("")},
	}
}
