package parsers_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestTSanReportIsReadWhole(t *testing.T) {
	own := func(function, file string, line, column int, offset string) parsers.Frame {
		if file != "" {
			file = "/builds/my till/" + file
		}
		return parsers.Frame{Function: function, File: file, Line: line, Column: column, Module: "till_test", Offset: offset}
	}
	same(t, parsers.Conflict{
		Detector: parsers.TSan, Kind: parsers.DataRace, Message: "data race", Test: "Drawer.Adds", Complete: true, First: true,
		Lines: parsers.LineRange{Start: 3, End: 23},
		Accesses: []parsers.Access{{
			Op: parsers.Write, Size: 8, Thread: "T2", ThreadName: "night (shift)",
			Holds: []parsers.HeldLock{{Mutex: "M0"}, {Mutex: "M1", Shared: true}},
			Stack: []parsers.Frame{
				own("till::Drawer::add(long, char const*)", "drawer.cc", 14, 9, "0x2299"),
				{Module: "libstdc++.so.6", Offset: "0xd44a2"},
			},
			Creation: []parsers.Frame{own("pthread_create", "", 0, 0, "0x5e68"), own("main", "main.cc", 9, 15, "0x158d")},
		}, {
			Op: parsers.Read, Atomic: true, Size: 8, Thread: "main",
			Stack:    []parsers.Frame{own("till::Drawer::total() const", "drawer.cc", 20, 3, "0x2400")},
			Creation: []parsers.Frame{},
		}},
		Location: &parsers.Location{Kind: "heap", Size: 24, Thread: "main", Stack: []parsers.Frame{
			own("operator new(unsigned long)", "", 0, 0, "0x8732"), own("main", "main.cc", 6, 12, "0x14a1"),
		}},
		Mutexes: []parsers.Mutex{{ID: "M0", Creation: []parsers.Frame{own("pthread_mutex_init", "", 0, 0, "0x558e")}}},
	}, only(t, tsanLog))
}

func TestTSanFrames(t *testing.T) {
	type frame struct {
		Function, File string
		Line           int
		Module         string
	}
	for text, want := range map[string]frame{
		"operator() src/a.cc:3 (app+0x1)":                          {"operator()", "src/a.cc", 3, "app"},
		"Money::operator/(int) const /src/a.cc:3:1 (app+0x1)":      {"Money::operator/(int) const", "/src/a.cc", 3, "app"},
		"f(int) const my dir/a.cc:3:9 (app+0x1)":                   {"f(int) const", "my dir/a.cc", 3, "app"},
		"operator bool a.cc:3 (app+0x1)":                           {"operator bool", "a.cc", 3, "app"},
		`f C:\my src\a.c(8,24) (app.exe+0x1)`:                      {"f", `C:\my src\a.c`, 8, "app.exe"},
		"g<void (*)(int)> a.cpp.o (my app (2)+0x1)":                {"g<void (*)(int)>", "a.cpp.o", 0, "my app (2)"},
		"closure #1 in T.f() <compiler-generated> (A:arm64+0x1)":   {"closure #1 in T.f()", "<compiler-generated>", 0, "A:arm64"},
		"Q::size() const vector:512 (A:x86_64+0x1)":                {"Q::size() const", "vector", 512, "A:x86_64"},
		"f(int) ??:0 (app+0x1)":                                    {"f(int)", "", 0, "app"},
		"f(int) <null>:2 (app+0x1)":                                {"f(int)", "", 0, "app"},
		"0x4a1c9 in f(int) /src/a.cc:3:1":                          {"f(int)", "/src/a.cc", 3, ""},
		"<null> <null> (<unknown module>)":                         {"", "", 0, ""},
		"f /src/a.c:3\n(app+0x1)":                                  {"f", "/src/a.c", 3, "app"},
		"_ZN4till6Drawer3addEl /src/a.cc:3 (app+0x1)":              {"till::Drawer::add(long)", "/src/a.cc", 3, "app"},
		"_ZN4till4open17h0123456789abcdefE src/a.rs:3 (app+0x1)":   {"till::open", "src/a.rs", 3, "app"},
		"_RNvCs1234_4till4open src/a.rs:3 (app+0x1)":               {"till::open", "src/a.rs", 3, "app"},
		"_$LT$a..T$u20$as$u20$b..U$GT$::f::h0123456789abcdef a.rs": {"<a::T as b::U>::f", "a.rs", 0, ""},
	} {
		log := "WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 1 at 0x10 by main thread:\n    #0 " + text + "\n"
		stack := only(t, log).Accesses[0].Stack
		if len(stack) != 1 {
			t.Fatalf("%q gave %+v", text, stack)
		}
		if got := (frame{stack[0].Function, stack[0].File, stack[0].Line, stack[0].Module}); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
		if mangled := text[0] == '_'; mangled != (stack[0].Symbol != "") {
			t.Errorf("%q: symbol %q", text, stack[0].Symbol)
		}
	}
}

func TestExternalRaceHasAnyTitle(t *testing.T) {
	conflict := only(t, `WARNING: ThreadSanitizer: race on a till object (pid=3)
  Read-only access of till drawer at 0x10 by thread T1:
    #0 peek a.c:1 (app+0x1)
  Previous modifying access of till drawer at 0x10 by main thread:
    #0 poke a.c:2 (app+0x2)
  Thread T1 (tid=5, running) is a GCD worker thread
==================
`)
	if conflict.Kind != parsers.ExternalRace || !conflict.Complete ||
		conflict.Accesses[0].Op != parsers.Read || conflict.Accesses[1].Op != parsers.Write {
		t.Errorf("%+v", conflict)
	}
}

func TestDamagedTSanReportIsKeptAsIncomplete(t *testing.T) {
	without := func(start string) string {
		return eachLine(tsanReport, func(_ int, line string) string {
			if strings.Contains(line, start) {
				return ""
			}
			return line
		})
	}
	_, summary, _ := strings.Cut(tsanReport, "SUMMARY")
	for name, log := range map[string]string{
		"heading lost":       without("WARNING"),
		"frame lost":         without("#0 till::Drawer::add"),
		"access lost":        without("Previous atomic"),
		"thread lost":        without("Thread T2"),
		"only the summary":   "SUMMARY" + summary,
		"summary said twice": without("WARNING") + "SUMMARY" + summary,
	} {
		t.Run(name, func(t *testing.T) {
			if conflict := only(t, log); conflict.Complete {
				t.Errorf("%+v", conflict)
			}
		})
	}
}

func TestCTestFailureIsExplainedOnlyByAReport(t *testing.T) {
	const starts = "    Start 1: drawer\n    Start 2: sums\n    Start 3: quick\n"
	const drawer = "1/3 Test #1: drawer ...........***Failed    0.02 sec\n"
	const rest = "2/3 Test #2: sums .............***Failed    0.01 sec\n3/3 Test #3: quick ............   Passed    0.01 sec\n"
	want := parsers.Tests{Passed: 1, Failed: []parsers.FailedTest{{Name: "drawer", Explained: true}, {Name: "sums"}}}
	for name, log := range map[string]string{
		"-V":                  starts + eachLine(tsanReport, func(_ int, line string) string { return "1: " + line }) + drawer + rest,
		"--output-on-failure": starts + drawer + tsanReport + rest,
	} {
		t.Run(name, func(t *testing.T) {
			same(t, want, parse(t, log).Tests)
			same(t, "drawer", only(t, log).Test)
		})
	}
}
