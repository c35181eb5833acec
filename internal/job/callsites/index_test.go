package callsites

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

const tally = `#include <mutex>
#include <cstring>
#include <vector>
struct Tally {
  int Next();
  void Add(int n, const char *label);
  std::mutex mu;
  int issued, total;
  char name[64];
  std::vector<int> seen;
};
__attribute__((noinline)) int Tally::Next() {
  std::lock_guard<std::mutex> hold(mu);
  return ++issued;
}
void Tally::Add(int n, const char *label) {
  total += Next(); // total = "not this
  if (n > total) seen.push_back(n);
  if (strcmp(label, "a /* secret")) strcpy(name, label);
}
int main(int argc, char **argv) {
  static Tally tally;
  tally.Add(argc, argv[0]);
}
`

func TestSitesAreAlikeUnderEachCompiler(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only programs for Linux on x86-64 can be paused")
	}
	for _, build := range [][]string{{"g++", "-O0"}, {"g++", "-O2", "-gdwarf-4"}, {"clang", "-O0"}, {"clang", "-O2"}} {
		t.Run(fmt.Sprint(build), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			testenv.WriteFiles(t, root, map[string]string{"src/tally.cc": tally})
			compiler := testenv.Tool(t, "g++")
			if build[0] == "clang" {
				compiler = testenv.Clang(t)
			}
			testenv.Command{Dir: root}.MustRun(t, compiler, append(build[1:], "-g", "-fsanitize=thread", "-ffile-prefix-map="+root+"=.", "src/tally.cc", "-o", "app")...)
			x, err := Read([]string{filepath.Join(root, "app")}, root, nil)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, s := range x.sites {
				got = append(got, fmt.Sprintf("%s %s: %s locks %t, writes %v", s.Place, s.Function, s.Statement, s.Locks, s.Writes))
			}
			for _, want := range []string{
				"src/tally.cc:13 Tally::Next: std::lock_guard<std::mutex> hold(mu); locks true, writes []",
				"src/tally.cc:14 Tally::Next: return ++issued; locks false, writes [issued]",
				"src/tally.cc:17 Tally::Add: total += Next(); /* after Next */ locks false, writes [total]",
				"src/tally.cc:18 Tally::Add: if (n > total) seen.push_back(n); locks false, writes [seen]",
				`src/tally.cc:19 Tally::Add: if (strcmp(label, "")) strcpy(name, label); locks false, writes [name]`,
			} {
				if !slices.Contains(got, want) {
					t.Errorf("%q is not among %q", want, got)
				}
			}
			site, found := x.Locate(parsers.Frame{File: "/elsewhere/src/tally.cc", Line: 14})
			if !found || site.Line != 14 || !slices.ContainsFunc(x.Neighbours(site), func(s *schedule.Site) bool { return s.Locks }) {
				t.Errorf("line 14 is %+v, want a site in a function that locks", site)
			}
		})
	}
}
