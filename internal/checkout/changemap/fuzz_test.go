package changemap

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers/syntax"
)

func FuzzALineRanOnlyIfLCOVCountsIt(f *testing.F) {
	fuzzing.Run(f, []string{
		"TN:\nSF:a.c\nFN:1,f\nDA:1,3\nDA:2,0,abc\nDA:3,1e+06\nend_of_record\nSF:b.c\nDA:2,-1\nend_of_record\n", "SF:a.c\nDA:1,NaN\nend_of_record\n",
	}, func(t *testing.T, text string) {
		read := traces{}
		if read.read(strings.NewReader(text), func(source string) (string, error) { return source, nil }) != nil {
			return
		}
		if strings.LastIndex(text, "end_of_record") < 0 {
			t.Error("a file that is cut short was taken")
		}
		for _, lines := range read {
			for line, ran := range lines {
				counted := regexp.MustCompile(`DA:[^,]*` + strings.TrimPrefix(strconv.Itoa(line), "-") + `[^,]*,[^,\n]*[1-9]`)
				if ran && !counted.MatchString(text) && !strings.Contains(strings.ToLower(text), "0x") {
					t.Errorf("line %d ran", line)
				}
			}
		}
	})
}

func FuzzCodeThatNeverRanIsNeverReached(f *testing.F) {
	fuzzing.Run(f, testenv.Sources[1:], func(t *testing.T, source string) {
		for _, language := range []syntax.Language{syntax.C, syntax.Rust} {
			coverage := lineCoverage{syntax.Parse(language, []byte(source)), map[int]bool{1: false, 4: false, 7: false}}
			for _, function := range coverage.file.Functions {
				for token := function.Body; token <= function.Last; token++ {
					if coverage.entered(function) || coverage.around(token, function) == reached {
						t.Fatalf("token %d of %s is reached", token, function.Name)
					}
				}
			}
		}
	})
}
