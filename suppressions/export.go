package suppressions

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/printable"
)

const nativeHeader = `# Suppressions exported by racedesk, for racedesk run --suppressions FILE.
# Outside racedesk, TSAN_OPTIONS=suppressions=FILE and GORACE=suppressions=FILE accept it too.
`

// Native writes a file that ThreadSanitizer and Go's detector accept, and that Read takes back whole.
// The detector knows nothing of drafts, expiry or jobs. So a rule that is not in force, or is limited
// to a job other than the one given, is written as a comment. Nor does it know of clusters, so no
// pattern is written that would hide a known one that the rules do not excuse.
func Native(rules []Rule, known Clusters, job string, terms Terms) []byte {
	out := bytes.NewBufferString(nativeHeader)
	confined := confiner{known: known, rules: rules, job: job, terms: terms, excused: map[int]bool{}}
	for _, rule := range rules {
		if problem := rule.ProblemIn(job, terms); problem != "" {
			out.WriteString("\n" + nativeEntry(rule, problem))
		} else {
			out.WriteString("\n" + strings.Join(confined.entries(rule), "\n"))
		}
	}
	return out.Bytes()
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")

// clean changes least in what a rule aims at, which must be read back as it is.
func clean(key, text string) string {
	if key == "switched-off" || slices.Contains(limitKeys, key) {
		return printable.Line(text)
	}
	return printable.Prose(text)
}

func nativeEntry(rule Rule, problem string) string {
	if !rule.printableAim() {
		// Made printable it aims at something else, and so must be read back as a draft.
		rule.ExpiresAt, problem = time.Time{}, cmp.Or(problem, "it cannot be written as it is")
	}
	var out strings.Builder
	always := func(key, value string) {
		for text := range strings.SplitSeq(lineBreaks.Replace(value), "\n") {
			out.WriteString(strings.TrimRight("# "+key+": "+clean(key, text), " ") + "\n")
		}
	}
	optional := func(key string, values ...string) {
		for _, value := range values {
			if value != "" {
				always(key, value)
			}
		}
	}
	always("owner", rule.Owner)
	always("reason", rule.Reason)
	always("remove-when", rule.Removal.String())
	always("expires", FormatTime(rule.ExpiresAt))
	optional("suggested-owner", rule.SuggestedOwner)
	optional("created", FormatTime(rule.CreatedAt))
	optional("detector", rule.Detector)
	optional("job", rule.Job)
	optional("link", rule.Links...)
	if rule.Target == ByCluster {
		optional("cluster", rule.Fingerprints...)
	} else {
		optional("approved", rule.Fingerprints...)
	}
	optional("variable", rule.Variables...)
	switch {
	case rule.Pattern == "":
	case problem != "":
		always("switched-off-because", InNativeKeys(problem))
		always("switched-off", rule.Pattern)
	default:
		out.WriteString(rule.Pattern + "\n")
	}
	return out.String()
}

// JSON writes the export that Read takes back.
func JSON(rules []Rule) ([]byte, error) {
	return printable.JSON(document{Items: append([]Rule{}, rules...)})
}

// CSV writes a table for a spreadsheet, in which no cell can act as a formula.
func CSV(rules []Rule, terms Terms) ([]byte, error) {
	rows := [][]string{{
		"id", "state", "target", "pattern", "fingerprints", "detector", "job",
		"owner", "reason", "removal_condition", "expires_at", "created_at", "links", "variables",
	}}
	for _, rule := range rules {
		state, _ := rule.Standing(terms)
		row := []string{
			rule.ID, string(state), string(rule.Target), rule.Pattern, strings.Join(rule.Fingerprints, " "), rule.Detector, rule.Job,
			rule.Owner, rule.Reason, rule.Removal.String(), FormatTime(rule.ExpiresAt), FormatTime(rule.CreatedAt), strings.Join(rule.Links, " "),
			strings.Join(rule.Variables, " "),
		}
		for i, cell := range row {
			row[i] = printable.Prose(lineBreaks.Replace(cell))
			if strings.IndexAny(strings.TrimLeft(row[i], " \n"), "=+-@\t") == 0 {
				row[i] = "'" + row[i]
			}
		}
		rows = append(rows, row)
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(rows)
	return out.Bytes(), err
}

// Entry is the rule as a native file holds it.
func (a Adoption) Entry() string {
	return "# " + oneLine(a.Cluster.Title) + "\n" + nativeEntry(a.Rule, "")
}

// AppendAdopted adds the rules of a plan to a native file or a JSON export, and keeps what it holds.
func AppendAdopted(file []byte, plan []Adoption) ([]byte, error) {
	before, err := Read(file)
	if err != nil {
		return nil, err
	}
	rules, after := before.Rules, bytes.NewBuffer(slices.Clip(file))
	if len(file) > 0 && !bytes.HasSuffix(file, []byte("\n")) {
		after.WriteString("\n")
	}
	for _, adoption := range plan {
		if after.Len() > 0 {
			// Also in a file with CRLF: the detector cannot parse an empty line that ends so.
			after.WriteString("\n")
		}
		rules = append(rules, adoption.Rule)
		after.WriteString(adoption.Entry())
	}
	if isJSON(file) {
		return amendJSON(file, rules)
	}
	if written, err := Read(after.Bytes()); err != nil || len(written.Rules) != len(rules) {
		return nil, errors.New("rules can be added only to a native file in UTF-8, or to a JSON export")
	}
	return after.Bytes(), nil
}
