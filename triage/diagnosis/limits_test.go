package diagnosis

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestQuoteSearchInRepetitiveTextIsBounded(t *testing.T) {
	brief := Brief{Text: Excerpt{File: "bank/bank.go", First: 10, Lines: []string{strings.Repeat("a ", 20_000), "b", "c", "d"}}.Markdown("")}
	_, err := New(brief, "scripted", with("if a.cents < n { return false }", strings.Repeat("a ", 5000)+"b"), time.Time{})
	if err == nil || !strings.Contains(err.Error(), "match in too many places") {
		t.Errorf("error %.200v", err)
	}
}

func TestOnlyTheLatestAnalystsAreCompared(t *testing.T) {
	var all []Diagnosis
	for n := range maxAnalysts + 2 {
		all = append(all, accepted(t, testBrief, fmt.Sprint("analyst ", n), plain))
	}
	if topics := Compare(all); len(topics) != 1 || len(topics[0].Opinions) != maxAnalysts || topics[0].Opinions[0].Analyst != "analyst 2" {
		t.Errorf("topics %+v", topics)
	}
}
