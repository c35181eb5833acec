package parsers_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

var update = flag.Bool("update", false, "write what the parser gives beside each log in testdata")

// TestLogs compares each NAME.log in testdata with NAME.json.
func TestLogs(t *testing.T) {
	logs := 0
	err := fs.WalkDir(os.DirFS("testdata"), ".", func(file string, _ fs.DirEntry, err error) error {
		if name, isLog := strings.CutSuffix(file, ".log"); isLog {
			logs++
			t.Run(name, func(t *testing.T) { checkLog(t, "testdata/"+name) })
		}
		return err
	})
	if err != nil || logs == 0 {
		t.Fatalf("found %d logs: %v", logs, err)
	}
}

func checkLog(t *testing.T, name string) {
	log, err := os.ReadFile(name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	got := answer(t, parse(t, string(log)))
	if *update {
		if err := os.WriteFile(name+".json", got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(name + ".json")
	if err != nil {
		t.Fatalf("%v: write it with -update, and check it against the log", err)
	}
	same(t, string(want), string(got))
}

var (
	flatObject = regexp.MustCompile(`\{\n(?:.*[^\[{\n]\n)+?\s*\}`)
	lineBreak  = regexp.MustCompile(`\n\s*`)
)

// answer puts each frame on a line of its own, so that a change reads well as a diff.
func answer(t *testing.T, got parsed) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(struct {
		Conflicts []parsers.Conflict `json:"conflicts,omitempty"`
		parsers.Summary
	}{got.Conflicts, got.Summary})
	if err != nil {
		t.Fatal(err)
	}
	return flatObject.ReplaceAllFunc(text.Bytes(), func(object []byte) []byte { return lineBreak.ReplaceAll(object, []byte(" ")) })
}
