package frames_test

import (
	"math/rand/v2"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

var shortNames = []struct{ function, file, want string }{
	{"a.dev/till/fare%2ev1.(*Table[go.shape.struct { A a.dev/b.C }]).Of", "table.go", "fare.v1.(*Table).Of"},
	{"std::vector<int> till::Box<a::B<int> >::items<int>(int) const [clone .cold]", "box.cc", "till::Box::items"},
	{"till::Box::operator<(till::Box const&) const", "box.cc", "till::Box::operator<"},
	{"till::Box::operator bool() const", "box.cc", "till::Box::operator bool"},
	{"till::name[abi:cxx11]()", "box.cc", "till::name"},
	{"(anonymous namespace)::refill(void*)", "box.cc", "refill"},
	{"refill.isra.0", "box.c", "refill"},
	{"till::Clerk::open()::$_0::operator()() const", "box.cc", "closure in till::Clerk::open"},
	{"till::Clerk::open()::{lambda(int)#1}::operator()(int) const", "box.h", "closure in till::Clerk::open"},
	{"operator()", "src/box.cc", "lambda in box.cc"},
	{"<till::Box<fn() -> u8> as till::Reset>::reset::{closure#0}", "lib.rs", "closure in till::Box::reset"},
	{"closure #2 in Till.run<A>(_:)", "Till.swift", "closure in Till.run"},
	{"a.dev/cron/v3.(*Cron).Stop", "cron.go", "cron.(*Cron).Stop"},
	{"a.dev/cron/v3_test.TestStop", "cron_test.go", "cron_test.TestStop"},
	{"a.dev/api/core/v1.Copy", "copy.go", "v1.Copy"},
	{"gopkg.in/fare%2ev2.Load", "fare.go", "fare.Load"},
	{"", "src/lib.rs", "lib.rs:7"},
}

func TestShortName(t *testing.T) {
	for _, c := range shortNames {
		if got := frames.ShortName(parsers.Frame{Function: c.function, File: c.file, Line: 7}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.function, got, c.want)
		}
	}
}

func TestGarbledNamesStillHaveAnIdentity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		a, b := shortNames[random.IntN(len(shortNames))], shortNames[random.IntN(len(shortNames))]
		function := a.function[:random.IntN(len(a.function)+1)] + b.function[random.IntN(len(b.function)+1):]
		stack := []parsers.Frame{{Function: function, File: a.file, Line: 7}, {Function: b.function, File: a.file}}
		frames.IsRuntime(stack[0])
		if frames.Identity(stack, 0, [][]parsers.Frame{stack}) == "" && frames.ShortName(stack[0]) != "" {
			t.Fatalf("%q has a name but no identity", function)
		}
	}
}
