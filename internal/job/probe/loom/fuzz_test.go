package loom

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzRustKeepsItsOffsets(f *testing.F) {
	fuzzing.Run(f, []string{
		testenv.Sources[2], "#![cfg(not(loom))]\nuse std::{sync::{self, Arc as A}, thread};\ncfg_if! { if #[cfg(loom)] { fn a() {} } else { fn b() {} } }\nmacro_rules! m { () => {} }\n",
	}, func(t *testing.T, source string) {
		file := parseRust("a.rs", []byte(source))
		for _, text := range []string{file.text, file.bare} {
			for i := range len(source) {
				if len(text) != len(source) || text[i] != source[i] && (text[i] != ' ' || source[i] == '\n') {
					t.Fatalf("at %d of %q", i, text)
				}
			}
		}
		for _, function := range file.functions {
			if function.start > function.end || function.end > len(source) {
				t.Errorf("%s lies from %d to %d", function.name, function.start, function.end)
			}
		}
		for _, at := range standardRoot.FindAllStringIndex(file.bare, -1) {
			eachPath(file.bare, at[0], nil, func(path []string, offset int) {
				if offset > len(source) || slices.Contains(path, "") {
					t.Errorf("%q is at %d", path, offset)
				}
			})
		}
	})
}

func FuzzACfgThatIsSureStaysSoWithMoreFacts(f *testing.F) {
	fuzzing.Run(f, []string{`cfg(all(test, not(loom)))`, `cfg(any(feature = "a b", not(all(unix, loom)), any()))`}, func(t *testing.T, condition string) {
		sure := evaluateCfg(condition, underLoom)
		for _, others := range []truth{no, yes} {
			got := evaluateCfg(condition, func(fact string) truth { return max(underLoom(fact)*2-1, others) })
			if sure != maybe && got != sure {
				t.Errorf("it is %d, and %d where all else is %d", sure, got, others)
			}
		}
	})
}

func FuzzTheHarnessTellsTheSameInAnyPieces(f *testing.F) {
	fuzzing.Run(f, []string{
		"running 2 tests\ntest a ... ok\n\nsuccesses:\n\n---- a stdout ----\n\x1b[32m INFO\x1b[0m loom::model: ================== Iteration 20000 ==================\n" +
			" INFO loom::model: Completed in 20417 iterations\n\nsuccesses:\n    a\n\nfailures:\n\n---- b stdout ----\nCausality violation\n\nfailures:\n    b\n\ntest result: FAILED.\n",
	}, func(t *testing.T, text string) {
		pass := func(size int) (string, transcript) {
			var shown strings.Builder
			filter := &outputFilter{out: &shown, keepLog: true}
			for piece := range slices.Chunk([]byte(text), size) {
				_, _ = filter.Write(piece)
			}
			told := filter.finish()
			return shown.String(), told
		}
		_, whole := pass(len(text) + 1)
		if shown, pieces := pass(1 + len(text)%7); shown != text || !reflect.DeepEqual(whole, pieces) {
			t.Errorf("%+v, and in pieces %+v with %q", whole, pieces, shown)
		}
	})
}

func FuzzCargosFilesGiveOnlyWhatTheyName(f *testing.F) {
	const triple = "x86_64-unknown-linux-gnu"
	dir := f.TempDir()
	testenv.WriteFiles(f, dir, map[string]string{".cargo/config.toml": "[target." + triple + "]\nrunner = 'outer'\n"})
	fuzzing.Run(f, []string{
		"[target." + triple + "]\nrunner = [\"tools/qemu\", \"-L\", 7]\n",
		"[target.'cfg(all(unix, not(target_arch = \"arm\")))']\nrunner = \"valgrind -q\"\n",
		"[[package]]\nname = \"shop\"\nversion = \"0.1.0\"\ndependencies = [\"loom 0.7.2\"]\n" +
			"[[package]]\nname = \"loom\"\nversion = \"0.7.2\"\nsource = \"git\"\n[[package]]\nname = \"loom\"\nversion = \"0.5.6\"\nsource = \"git\"\n",
	}, func(t *testing.T, text string) {
		testenv.WriteFiles(t, dir, map[string]string{"shop/.cargo/config.toml": text, "shop/Cargo.lock": text})
		shop := filepath.Join(dir, "shop")
		// An escape can spell any name.
		names := func(word string) bool {
			return strings.Contains(strings.ToLower(text), word) || strings.Contains(text, `\`)
		}
		// Only a runner for the very triple comes before that of a folder further up.
		if runner := configuredRunner(shop, dir, triple); len(runner) == 0 || runner[0] != "outer" && (!names(triple) || !names("runner")) {
			t.Errorf("the runner is %q", runner)
		}
		if dependsOnLoom(shop, "shop") && (!names("loom") || !names("dependencies")) {
			t.Error("it is taken to depend on Loom")
		}
		for crate, version := range crateVersions(shop) {
			if !names(strings.ToLower(crate)) || !names(strings.ToLower(version)) || !names("source") {
				t.Errorf("%s is taken to be at %s", crate, version)
			}
		}
	})
}
