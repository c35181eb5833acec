package suppressions

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var fileLine = lazyregexp.New(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)

// ReadToAmend is Read, but takes no heading for a reason. That may be the file's title, or its licence.
func ReadToAmend(data []byte) (File, error) {
	file, err := Read(data)
	for _, i := range file.headed {
		file.Rules[i].Reason = ""
	}
	return file, err
}

// Amend writes into a native file the parts that its rules have gained, and keeps every comment.
// rules are those that ReadToAmend gave, in their order.
func Amend(file []byte, rules []Rule) ([]byte, error) {
	before, err := ReadToAmend(file)
	if err != nil {
		return nil, err
	}
	if isJSON(file) {
		return amendJSON(file, rules)
	}
	body := bytes.TrimPrefix(file, []byte("\ufeff"))
	a := amender{lines: fileLine.FindAllString(string(body), -1), end: "\n"}
	if bytes.Contains(body, []byte("\r\n")) {
		a.end = "\r\n"
	}
	if len(rules) != len(before.Rules) || bytes.IndexByte(body, 0) >= 0 {
		return nil, errors.New("rules can be completed only in a native file in UTF-8, or in a JSON export")
	}
	a.above = make([]string, len(a.lines))
	for i, rule := range rules {
		old := before.Rules[i]
		switch {
		case i == 0 || before.Rules[i-1].Line != old.Line-1 || a.isComment(old.Line-1):
			a.addParts(old, rule)
		case partsOf(rule) != partsOf(rules[i-1]) && (a.grouped || partsOf(rule) != partsOf(old)):
			// It shared the comment of the rule above, and now needs one of its own.
			a.above[old.Line-1], a.grouped = a.comment(old.Line-1, strings.TrimSuffix(nativeEntry(rule, ""), rule.Pattern+"\n")), true
		}
	}
	after := slices.Clone(file[:len(file)-len(body)])
	for i, text := range a.lines {
		after = append(after, a.above[i]+text...)
	}
	return after, checkAmended(after, rules)
}

// amender holds a file's lines with their ends, and what is to stand above each.
type amender struct {
	lines, above []string
	end          string
	// grouped is true once the comment has changed that the next rule would share.
	grouped bool
}

func (a *amender) isComment(i int) bool {
	return i >= 0 && i < len(a.lines) && strings.HasPrefix(strings.TrimSpace(a.lines[i]), "#")
}

func (a *amender) comment(at int, text string) string {
	indent := a.lines[at][:len(a.lines[at])-len(strings.TrimLeft(a.lines[at], " \t"))]
	var out strings.Builder
	for each := range strings.Lines(text) {
		out.WriteString(indent + strings.TrimSuffix(each, "\n") + a.end)
	}
	return out.String()
}

func partsOf(rule Rule) [4]string {
	return [4]string{rule.Owner, rule.Reason, rule.Removal.String(), FormatTime(rule.ExpiresAt)}
}

// addParts fills in a key that was left empty, and adds the others to the end of the rule's comment.
func (a *amender) addParts(old, rule Rule) {
	at, was, now := old.Line-1, partsOf(old), partsOf(rule)
	if a.grouped = was != now; !a.grouped {
		return
	}
	first, last := at, at
	for a.isComment(first - 1) {
		first--
	}
	for old.Pattern == "" && a.isComment(last) {
		last++
	}
	keyLines := map[string]int{}
	for i := first; i < last; i++ {
		text := strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(a.lines[i]), "#"))
		if key, _ := splitKey(text); key != "" {
			keyLines[key] = i
		}
	}
	for i, key := range partKeys {
		line, present := keyLines[key]
		if now[i] == "" || now[i] == was[i] {
			continue
		}
		text := "# " + key + ": " + strings.ReplaceAll(clean(key, lineBreaks.Replace(now[i])), "\n", "\n# "+key+": ")
		if _, value := splitKey(strings.Trim(a.lines[line], "# \t\r\n")); present && value == "" {
			a.lines[line] = a.comment(line, text)
		} else {
			a.above[at] += a.comment(at, text)
		}
	}
}

// checkAmended reads the file back, since a comment can bear on its rules in many ways.
func checkAmended(file []byte, want []Rule) error {
	got, err := ReadToAmend(file)
	for i, rule := range want {
		if err == nil && (len(got.Rules) != len(want) || got.Rules[i].Key() != rule.Key() || partsOf(got.Rules[i]) != partsOf(rule) ||
			!slices.Equal(got.Rules[i].Fingerprints, rule.Fingerprints) || !slices.Equal(got.Rules[i].Variables, rule.Variables)) {
			return fmt.Errorf("line %d: the comment above %s would not be read as it is meant: mend its keys by hand", rule.Line, rule.Name())
		}
	}
	return err
}

// UsualParts are the removal condition and the expiry that racedesk suggests for a rule that was written by hand.
func (r Rule) UsualParts(terms Terms) Rule {
	const usualRuns = 50
	usual := Rule{Removal: Condition{Kind: NotHit, Runs: usualRuns}, ExpiresAt: terms.DefaultExpiry()}
	if len(r.Fingerprints) > 0 {
		usual.Removal = Condition{Kind: FixVerified}
	}
	return usual
}

// CountsHits is false for called_from_lib, whose hits the runtime never counts.
func (r Rule) CountsHits() bool { return !strings.HasPrefix(r.Pattern, typeLibrary+":") }
