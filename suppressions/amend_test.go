package suppressions

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAmendKeepsTheFilesCommentsAndLayout(t *testing.T) {
	model := Rule{Owner: "@a", Reason: "Given.", Removal: ParseCondition("fix verified"), ExpiresAt: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)}
	const owner, given, terms = "# owner: @a\n", "# reason: Given.\n", "# remove-when: fix verified\n# expires: 2027-03-01\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range []struct {
		name, before, after string
		// skip is the pattern of a rule that gains nothing.
		skip string
	}{
		{name: "a remark is the reason", before: "# Not ours\nrace:^a$", after: "# Not ours\n" + owner + terms + "race:^a$"},
		{name: "no comment", before: windows("race:^a$\n"), after: windows(owner + given + terms + "race:^a$\n")},
		{name: "a heading", before: "# Not ours\n\nrace:^a$\n", after: "# Not ours\n\n" + owner + given + terms + "race:^a$\n"},
		{
			name: "a licence, and only the first of two", before: "# Copyright Acme\n\nrace:^a$\nrace:^b$\n", skip: "race:^b$",
			after: "# Copyright Acme\n\n" + owner + given + terms + "race:^a$\n# owner:\n# reason:\n# remove-when:\n# expires:\nrace:^b$\n",
		},
		{name: "a remark beside the rule", before: "race:^a$ # Not ours\n", after: owner + terms + "race:^a$ # Not ours\n"},
		{name: "one comment for two", before: "# Not ours\nrace:^a$\nrace:^b$\n", after: "# Not ours\n" + owner + terms + "race:^a$\nrace:^b$\n"},
		{
			name: "only the second of two", before: "# Not ours\n# job: x\nrace:^a$\nrace:^b$\n", skip: "race:^a$",
			after: "# Not ours\n# job: x\nrace:^a$\n" + owner + "# reason: Not ours\n" + terms + "# job: x\nrace:^b$\n",
		},
		{
			name: "only the first of two", before: "race:^a$\nrace:^b$\n", skip: "race:^b$",
			after: owner + given + terms + "race:^a$\n# owner:\n# reason:\n# remove-when:\n# expires:\nrace:^b$\n",
		},
		{
			name: "an entry as run prints it", before: "# A race\n# owner:\n# reason:\n" + terms + "# cluster: v1-0123456789abcdef\n",
			after: "# A race\n" + owner + given + terms + "# cluster: v1-0123456789abcdef\n",
		},
		{name: "a complete rule", before: "#Owner = @b\n# Ours\n" + terms + "  race:^a$\n", after: "#Owner = @b\n# Ours\n" + terms + "  race:^a$\n"},
	} {
		file, err := ReadToAmend([]byte(c.before))
		if err != nil {
			t.Fatal(c.name, err)
		}
		rules := slices.Clone(file.Rules)
		for i := range rules {
			if c.skip == "" || rules[i].Pattern != c.skip {
				rules[i].FillFrom(model)
			}
		}
		if got, err := Amend([]byte(c.before), rules); err != nil || string(got) != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}

	unreadable := []byte("# expires: 01/02/2027\nrace:^a$\n")
	file, _ := Read(unreadable)
	file.Rules[0].FillFrom(model)
	if _, err := Amend(unreadable, file.Rules); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a date that cannot be read was passed over: %v", err)
	}
}

func TestAnExportWithAByteOrderMarkCanBeAmendedAndAddedTo(t *testing.T) {
	export := []byte("\ufeff" + `{"items": [{"pattern": "race:^a$"}]}`)
	amended, err := Amend(export, []Rule{{Target: ByPattern, Pattern: "race:^a$", Owner: "@a"}})
	if file, _ := Read(amended); err != nil || len(file.Rules) != 1 || file.Rules[0].Owner != "@a" {
		t.Errorf("amended to %s: %v", amended, err)
	}
	longer, err := AppendAdopted(export, []Adoption{{Rule: Rule{Target: ByPattern, Pattern: "race:^b$"}}})
	if file, _ := Read(longer); err != nil || len(file.Rules) != 2 {
		t.Errorf("added to as %s: %v", longer, err)
	}
}

func TestEditingAnExportKeepsWhatReadPassesOver(t *testing.T) {
	const (
		removed = `{"pattern":"race:^gone$","state":"removed","hits":12345678901234567890}`
		draft   = `{"ticket":"<7>","Owner":"","pattern":"race:^a$","created_at":"2030-01-02"}`
		whole   = `{"ticket":"<7>","Owner":"@a","pattern":"race:^a$","created_at":"2030-01-02","reason":"a < b","expires_at":"2030-02-03T00:00:00Z"}`
		added   = `{"target":"pattern","pattern":"race:^b$","owner":"","reason":""}`
	)
	for _, form := range []string{`[ITEMS]`, `{"note":"ours","items":[ITEMS],"next":null}`} {
		holding := func(items ...string) string { return strings.Replace(form, "ITEMS", strings.Join(items, ","), 1) }
		want := func(got []byte, err error, items ...string) {
			t.Helper()
			var compact bytes.Buffer
			if err != nil || json.Compact(&compact, got) != nil || compact.String() != holding(items...) {
				t.Errorf("got  %s (%v)\nwant %s", &compact, err, holding(items...))
			}
		}
		export := []byte(strings.ReplaceAll(holding(removed, draft), `":`, "\" :\r\n ") + "\n")
		file, err := ReadToAmend(export)
		if err != nil {
			t.Fatal(err)
		}
		file.Rules[0].FillFrom(Rule{Owner: "@a", Reason: "a < b", ExpiresAt: time.Date(2030, 2, 3, 0, 0, 0, 0, time.UTC)})
		amended, err := Amend(export, file.Rules)
		want(amended, err, removed, whole)
		longer, err := AppendAdopted(export, []Adoption{{Rule: Rule{Target: ByPattern, Pattern: "race:^b$"}}})
		want(longer, err, removed, draft, added)
	}
	if _, err := AppendAdopted([]byte("[{\"pattern\":\"race:a\",\"reason\":\"caf\xe9\"}]"), nil); err == nil {
		t.Error("a letter of another code page was replaced")
	}
}
