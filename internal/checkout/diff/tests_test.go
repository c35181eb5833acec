package diff

import (
	"slices"
	"strings"
	"testing"
)

func rustWith(code, test string) string {
	return "#![allow(unused)]\n#[cfg(test)]\nuse loom::sync::Mutex;\n\npub fn add() { " + code + " }\n\nmod inner {\n    fn helper() {}\n" +
		"    #[test]\n    fn nested() { " + test + " }\n}\n\n#[cfg(all(test, loom))]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() { " + test + " }\n}\n"
}

func TestRustCodeAndTestsAreToldApart(t *testing.T) {
	old := rustWith("old_code()", "old_test()")
	if got, want := WithTestsOf([]byte(rustWith("new_code()", "new_test()")), []byte(old)), rustWith("new_code()", "old_test()"); strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	for text, want := range map[string][2]bool{
		rustWith("new_code()", "old_test()"): {true, false},
		rustWith("old_code()", "new_test()"): {false, true},
	} {
		file := &File{Path: "src/lib.rs", OldPath: "src/lib.rs", Text: []byte(text), OldText: []byte(old)}
		code, tests := file.SplitTests()
		_, codeChanged := code.Classify()
		_, testsChanged := tests.Classify()
		if [2]bool{codeChanged, testsChanged} != want || !slices.Equal(file.OldTestLines(), [][2]int{{9, 10}, {13, 18}}) {
			t.Errorf("code %t, tests %t, on %v:\n%s", codeChanged, testsChanged, file.OldTestLines(), text)
		}
	}
}

func TestKeepsModel(t *testing.T) {
	const model = "let t = spawn(|| c.with_mut(f)); g.load(Relaxed); c.with(f); t.join();"
	for edited, want := range map[string]bool{
		strings.Replace(model, "Relaxed", "Acquire", 1):           true,
		strings.Replace(model, "c.with(f);", "", 1):               false,
		"let t = spawn(|| c.with_mut(f)); t.join(); c.with(f);":   false,
		"c.with_mut(f); g.load(Relaxed); c.with(f); other.join()": false,
	} {
		file := &File{Path: "tests/a.rs", OldPath: "tests/a.rs", Text: []byte("fn a() {" + edited + "}"), OldText: []byte("fn a() {" + model + "}")}
		if file.KeepsModel(true) != want {
			t.Errorf("%s: want %t", edited, want)
		}
	}
}
