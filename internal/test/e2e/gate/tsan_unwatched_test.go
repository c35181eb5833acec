package gate_test

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

var partlyInstrumented = map[string]string{
	"src/stock.c": "int stock;\nvoid restock(void) { stock++; }\n",
	"src/ring.cc": "namespace shop { struct Ring { int n; void push(); }; void Ring::push() { n++; } Ring ring; }\n" +
		`extern "C" void restock() { shop::ring.push(); }`,
	"src/table.c":   "void restock(void);\nvoid (*steps[])(void) = {restock};\n",
	"src/version.c": "const char *version(void) { return \"1\"; }\n",
	"src/main.c": `#include <pthread.h>
void restock(void);
static void *work(void *unused) { restock(); return 0; }
int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); return pthread_join(thread, 0); }`,
	"src/stamp.c": "#include <stdio.h>\nint main(void) { return puts(\"1\") < 0; }\n",
}

func TestOwnCodeWithoutThreadSanitizer(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only ELF files are read for their sources")
	}
	const (
		link  = "$CC -fsanitize=thread src/main.c "
		good  = link + "src/stock.c -o good && ./good; "
		plain = "$CC src/main.c src/stock.c -o "
	)
	jobs := []struct{ name, script, named string }{
		{"an object", "$CC -c src/stock.c; " + link + "stock.o -o t; ./t", "src/stock.c"},
		{"C++ in an archive", "$CC -O2 -c src/ring.cc; ar rc libring.a ring.o; " + link + "libring.a -o t; rm ring.o libring.a; ./t", "src/ring.cc"},
		{"a shared library", "$CC -shared -fPIC src/stock.c -o libstock.so; " + link + "./libstock.so -o t; ./t", "src/stock.c"},
		{"a stripped shared library", "$CC -s -shared -fPIC src/stock.c -o libstock.so; " + link + "./libstock.so -o t; ./t", "libstock.so"},
		{"a threaded test that is then removed", good + "mkdir out; " + plain + "out/stock_test; out/stock_test; sleep 0.5; rm -r out", "out/stock_test"},
		{"a threaded program under make", good + plain + "overlap; printf 'test:\\n\\t@./overlap\\n' >Makefile; make", "overlap"},
		{"a threaded program behind ctest", good + plain + `stock_test; echo 'add_test(a /bin/sh -c ./stock_test)' >CTestTestfile.cmake; ctest`, "stock_test"},
		{"nothing to instrument", "$CC -c src/table.c src/version.c; " + link + "src/stock.c table.o version.o -o t; ./t", ""},
		{"a namesake from elsewhere", `far=$(mktemp -d); echo 'int n; void count(void) { n++; }' >$far/stock.c; $CC -c $far/stock.c; rm -r $far; ` +
			link + "src/stock.c stock.o -o t; ./t", ""},
		{"a fetched dependency and a test framework", "mkdir _deps; echo 'int n; void count(void) { n++; }' >_deps/count.c; " +
			"echo 'int m; void check() { m++; }' >gtest-all.cc; $CC -c _deps/count.c gtest-all.cc; " +
			link + "src/stock.c count.o gtest-all.o -o t; ./t", ""},
		{"a build tool, and programs that did not run", good + "$CC src/stamp.c -o stamp; ./stamp; " + plain + "mktable; ./mktable; " + plain + "stock_test; " + plain + "server; cp server copy", ""},
	}
	var rows []row
	for _, compiler := range []string{testenv.Tool(t, "gcc"), testenv.Tool(t, "clang-19", "clang")} {
		for _, flags := range []string{"", " -g"} {
			for _, job := range jobs {
				r := row{
					name: job.name + " " + compiler[strings.LastIndex(compiler, "/")+1:] + flags, tools: []string{"make", "ctest"},
					files: partlyInstrumented, env: []string{"CC=" + compiler + flags}, script: "set -e; " + job.script,
				}
				if job.named != "" {
					r.want = codes(triage.CodeUnexplainedExclusion)
					r.check = func(t *testing.T, got outcome) {
						if found := got.record.Exclusions; len(found) != 1 || found[0].Path != job.named {
							t.Errorf("exclusions %+v, want only %s", found, job.named)
						}
					}
				}
				rows = append(rows, r)
			}
		}
	}
	explained := maps.Clone(partlyInstrumented)
	explained[".racedesk.yaml"] = "exclusions:\n  - path: src/stock.c\n    reason: It switches stacks.\n"
	runRows(t, slices.Concat(rows, []row{{name: "a file with a reason", files: explained, env: []string{"CC=gcc"}, script: jobs[0].script}}))
}
