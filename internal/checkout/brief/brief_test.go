package brief

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// Every word of these projects that must not leave has "zq" in it.
var zqProject = map[string]string{
	"go.mod": "module zqcorp.example/zqshop\n\ngo 1.25\n",
	"zqstock/zqstock.go": "package zqstock\n\ntype ZqStock struct{ ZqLeft int } // zq\n\nfunc (s *ZqStock) ZqTake() {\n\ts.ZqLeft-- /* zq\nzq */\n\tprintln(`zq\nzq`, \"zq\")\n}\n\n" +
		"type ZqOther struct{ ZqLeft int }\n\nfunc (o ZqOther) ZqNamesake() int { return o.ZqLeft }\n",
	"zqstock/zq_test.go": "package zqstock\n\nfunc TestZqSell() {\n\tvar zqs ZqStock\n\tgo zqs.ZqTake()\n}\n",
	"zqweb/zqweb.go":     "package zqweb\n\nimport \"zqcorp.example/zqshop/zqstock\"\n\nfunc zqShow(s *zqstock.ZqStock) int { return s.ZqLeft }\n",
	"zq.h":               "class ZqBox {\n  int zqcount_;\n};\n",
	"zq.cpp":             "#include \"zq.h\"\nvoid ZqBox::zqput() {\n  zqcount_++; // zq\n  puts(R\"(zq\nzq)\");\n}\nint ZqBox::zqpeek() { return zqcount_; }\n",
	"src/zq.rs":          "struct ZqSlot {\n    zqcell: u64,\n}\nimpl ZqSlot {\n    fn zqset(&self) { self.zqcell.set(r#\"zq\"#); }\n    fn zqget(&self) { self.zqcell.get(); }\n}\n",
	"test_zq.py":         "import zqbank\n\ndef test_zqsum():\n    '''zq's\n    zq'''\n    assert zqbank.zqn == 0  # zq\n",
	"zqbank.py":          "zqn = 1\n",
}

func race(function, file string, line int) parsers.Conflict {
	access := parsers.Access{Op: parsers.Write, Stack: []parsers.Frame{{Function: function, File: "/zqci/" + file, Line: line}}}
	return parsers.Conflict{Detector: parsers.TSan, Kind: parsers.DataRace, Accesses: []parsers.Access{access, access}}
}

func invariant(test string) parsers.Conflict {
	return parsers.Conflict{Detector: parsers.Stress, Kind: parsers.Invariant, Test: test, Message: "zqleft is negative for /zq/zqclient"}
}

func TestBriefGathersRelatedCodeAndMasksIt(t *testing.T) {
	root := t.TempDir()
	testenv.WriteFiles(t, root, zqProject)
	redactor, _ := redact.New(nil, nil)
	for name, c := range map[string]struct {
		conflict parsers.Conflict
		shows    []string
	}{
		"Go":        {race("zqcorp.example/zqshop/zqstock.(*ZqStock).ZqTake", "zqstock/zqstock.go", 6), []string{"func zqShow", "type ZqStock", "go zqs.ZqTake()"}},
		"moved":     {race("zqcorp.example/zqshop/zqstock.(*ZqStock).ZqTake", "zqstock/zqstock.go", 14), []string{"s.ZqLeft--", "source has changed"}},
		"invariant": {invariant("TestZqSell/zq_rule"), []string{"s.ZqLeft--", "func zqShow"}},
		"C++":       {race("ZqBox::zqput()", "zq.cpp", 3), []string{"zqpeek() {", "int zqcount_;"}},
		"Rust":      {race("zq::ZqSlot::zqset", "src/zq.rs", 5), []string{"fn zqget", "zqcell: u64"}},
		"Python":    {invariant("test_zq.test_zqsum"), []string{"def test_zqsum", "zqn = 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := diagnosis.Finding{Title: "zq", Schedules: []diagnosis.Schedule{{Verdict: diagnosis.Possible, BadState: "zq is lost"}}}
			subject := Subject{Conflict: c.conflict, Root: root, Commit: "zq", Redactor: redactor, Earlier: []diagnosis.Finding{earlier}}
			material, err := Gather(t.Context(), subject)
			if err != nil {
				t.Fatal(err)
			}
			text := material.Markdown(nil)
			for _, want := range c.shows {
				if !strings.Contains(text, want) || strings.Contains(text, "ZqNamesake() int") {
					t.Errorf("the brief lacks %q, or shows a field of another type:\n%s", want, text)
				}
			}
			key, _ := LoadKey(filepath.Join(root, "none"))
			material.Repaired = true
			masked := material.Markdown(key)
			if leak := regexp.MustCompile(`(?i).*zq.*`).FindString(masked); leak != "" {
				t.Errorf("the masked brief has %q", leak)
			}
			if !strings.Contains(key.Unmask(masked), c.shows[0]) {
				t.Errorf("unmasking does not bring back %q", c.shows[0])
			}
		})
	}
}

func TestAScriptedAnalystReviewsADocument(t *testing.T) {
	asked := diagnosis.Brief{Text: Document("design.md", "Workers **read** the count,\r\nthen write it back.\n```\nx\n```\n")}
	answer, err := Ask(t.Context(), `grep -q 'write it back' && printf '%s\n' 'Finding: x' 'Hazard: writer ordering' 'Severity: low' \
		'Path A:' 'S1. reads' 'Path B:' 'S1. writes' 'Schedule: A:S1 -> B:S1' 'Bad state: lost' 'Verdict: POSSIBLE' 'Rule: none' \
		'Quote: "read the count, then write it back"' 'Test: hold one worker at a latch'`, asked.Text, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	if d, err := diagnosis.New(asked, "script", answer, time.Time{}); err != nil || d.Findings[0].Quotes[0].Place.String() != "design.md:1-2" {
		t.Errorf("got %+v, %v", d.Findings, err)
	}
	if _, err := diagnosis.New(asked, "script", strings.Replace(answer, "write it back", "lock it", 1), time.Time{}); err == nil {
		t.Error("an invented quote was taken")
	}
	for command, want := range map[string]string{"echo no credit >&2; exit 4": "status 4\nno credit", "yes": "longer than"} {
		if _, err := Ask(t.Context(), command, "", time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
}
