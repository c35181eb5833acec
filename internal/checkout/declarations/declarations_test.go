package declarations_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

// Each line that ends in "// is NAME" must be given that name.
var sources = map[string]string{
	"till/till_test.go": `package till

var onPay, onRefund = func() {
	paid++ // is onPay
}, func() {
	paid-- // is onRefund
}

var commands = map[string]func(){
	"open": func() { opened++ }, // is commands / open
}

var rows = []row{
	{name: "first", run: func() { n++ }}, // is rows / first / run
}

var _ = ginkgo.Describe("a till", func() {
	BeforeEach(func() {
		go func() { n++ }() // is a till / BeforeEach
	})
	BeforeEach(func() {
		n = 0 // is a till / BeforeEach #2
	})
	FIt("pays", Label("slow"), func() {
		Eventually(func() int {
			return n // is a till / pays
		})
	})
	It("refuses password=one at once", func() { n++ }) // is a till / refuses password=[REDACTED] at once
	It("refuses password=two at once", func() { n++ }) // is a till / refuses password=[REDACTED] at once #2
	Context(emptyTill, func() {
		It("pays", func() { n++ }) // is a till / emptyTill / pays
	})
	DescribeTable("change", func(coins int) {
		n += coins // is a till / change
	}, Entry("one", 1))
})

var _ = register(func() {
	n++ // is
})
`,
	"src/till.cc": `namespace shop {
auto pay = [] {
  coins++; // is shop::pay
};
void open() {
  std::thread([] { coins++; }); // is
}
}
`,
	"src/till.rs": `impl Till {
    fn pay(&self) {
        self.coins.set(1); // is Till::pay
    }
}
`,
}

func TestNamesComeFromTheSource(t *testing.T) {
	root := t.TempDir()
	testenv.WriteFiles(t, root, sources)
	finder := declarations.In(root)
	for file, kind := range map[string]struct {
		detector parsers.Detector
		function string
	}{
		"till/till_test.go": {parsers.GoRace, "a.dev/till.init.func1.1"},
		"src/till.cc":       {parsers.TSan, "shop::$_0::operator()() const"},
		"src/till.rs":       {parsers.Miri, ""},
	} {
		for i, line := range strings.Split(sources[file], "\n") {
			_, want, marked := strings.Cut(line, "// is")
			if !marked {
				continue
			}
			stack := []parsers.Frame{{Function: kind.function, File: "/builds/shop/" + file, Line: i + 1}}
			named := finder.Name(parsers.Conflict{Detector: kind.detector, Kind: parsers.DataRace, Accesses: []parsers.Access{{Stack: stack}}})
			if got := named.Accesses[0].Within; got != strings.TrimSpace(want) {
				t.Errorf("%s:%d: got %q, want %q", file, i+1, got, want)
			}
		}
	}
}
