package gate_test

import (
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

var frameworkSources = map[string]string{
	"doctest.cc": "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\nTEST_CASE(\"a\") { CHECK(1); }\nTEST_CASE(\"b\") {}\n",
	"catch.cc":   "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\nTEST_CASE(\"a\") { CHECK(1); }\nTEST_CASE(\"b\") { CHECK(1); }\n",
	"boost.cc":   "#define BOOST_TEST_MODULE m\n#define BOOST_TEST_DYN_LINK\n#include <boost/test/unit_test.hpp>\nBOOST_AUTO_TEST_CASE(a) {}\nBOOST_AUTO_TEST_CASE(b) {}\n",
	// Like libuv's runner, it starts itself for each test.
	"tap.c": `#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  if (argc == 1) return 0;
  printf("1..%d\n", atoi(argv[1]));
  for (int i = 1; i <= atoi(argv[1]); i++) printf("%sok %d - case%s\n", system(argv[0]) ? "not " : "", i, i == 1 ? " # SKIP no IPv6" : "");
}`,
	"build.sh": `t=-fsanitize=thread
g++ $t catch.cc -o catch & catch=$!
g++ $t doctest.cc -o doctest; g++ $t boost.cc -lboost_unit_test_framework -o boost; gcc $t tap.c -o tap
wait $catch`,
}

func TestCasesOfCAndCPlusPlusFrameworks(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"gcc", "g++", "ctest"} {
		testenv.Tool(t, tool)
	}
	built := t.TempDir()
	testenv.WriteFiles(t, built, frameworkSources)
	testenv.Command{Dir: built}.MustRun(t, "sh", "-e", "build.sh")

	nothing := codes(triage.CodeNothingRan)
	rows := []row{
		{name: "all are counted", script: "bin/doctest && bin/catch && bin/boost && bin/tap 3", check: wantTests(8, 1)},
		{name: "under ctest", command: []string{"ctest", "-V"}, check: wantTests(6, 0),
			files: ctestFile("add_test(a bin/doctest)", "add_test(b bin/catch -r compact)", "add_test(c bin/boost)")},
		{name: "with the output dropped", script: "bin/doctest >/dev/null", check: wantCounts(triage.TestCounts{Run: 1, Processes: 1})},
		{name: "doctest ran none", script: "bin/doctest --test-case=typo", want: nothing},
		{name: "in XML", script: "bin/doctest -r=xml && bin/doctest -r=junit && bin/catch -r xml", check: wantTests(6, 0)},
		{name: "none in XML", script: "bin/doctest -r=xml -tc=typo && bin/doctest -r=junit -tc=typo && bin/catch -r xml typo", want: nothing},
		{name: "doctest only listed them", script: "bin/doctest --list-test-cases", want: nothing},
		{name: "doctest ran none beside a helper", script: "bin/tap && bin/doctest --test-case=typo", want: nothing},
		{name: "Catch2 ran none under ctest", files: ctestFile("add_test(a bin/catch [typo])"), command: []string{"ctest"}, want: nothing},
		{name: "Boost.Test ran none", script: "bin/boost --run_test=typo || true", want: nothing},
		{name: "TAP planned none", script: "bin/tap 0", want: nothing},
		{name: "TAP skipped all", script: "bin/tap 1", want: nothing},
	}
	runRowsWith(t, built, rows)
}
