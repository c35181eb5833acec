package suppressions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

type line struct {
	number int
	text   string
}

// continued stands for the number of a line that carries on the value above it.
const continued = -1

// A comment is copied into each rule below it, so a small file can stand for a great deal.
const (
	maxNativeRules = 10_000
	maxExpanded    = 16 << 20
)

var errPastLimit = errors.New("is past the limit")

// keys maps each accepted spelling of a metadata key to the one that is written.
var keys = map[string]string{
	"owner": "owner", "owners": "owner", "reason": "reason",
	"remove-when": "remove-when", "removal": "remove-when", "removal-condition": "remove-when", "remove": "remove-when",
	"expires": "expires", "expiry": "expires", "expires-at": "expires", "expires-on": "expires",
	"cluster": "cluster", "clusters": "cluster", "approved": "approved", "variable": "variable", "variables": "variable",
	"detector": "detector", "job": "job", "link": "link", "created": "created", "suggested-owner": "suggested-owner",
	"switched-off": "switched-off", "switched-off-because": "switched-off-because",
}

var (
	keyForm = lazyregexp.New(`^([A-Za-z][A-Za-z_ -]*?)[\s\p{Zs}]*[:=：]\s*(.*)$`)
	urlForm = lazyregexp.New(`https?://[^\s<>"]*[^\s<>".,;:)\]]`)
	// besideForm needs a blank after "#", because Swift and Rust number their closures with it.
	besideForm = lazyregexp.New(`[ \t]+#+(?:[ \t]+|$)`)
	keySpacing = strings.NewReplacer(" ", "-", "_", "-")
)

// comment is a run of comment lines. It speaks for the rules that directly follow it.
type comment struct {
	fields  map[string][]line
	lastKey string
	prose   []string
	// remarks are the lines that hold no key.
	remarks []line
	// size counts its bytes.
	size int
	used bool
}

type nativeReader struct {
	file    File
	comment comment
	// heading is prose that a blank line parted from its rules.
	heading []string
	// stray is the error for the first limit that stands apart from any rule.
	stray error
	// headingSize and expanded count towards maxExpanded.
	headingSize, expanded int
}

func readNative(lines []line) (File, error) {
	var reader nativeReader
	for _, l := range lines {
		var err error
		switch l.text = strings.TrimSpace(l.text); {
		case l.text == "":
			err = reader.endComment()
		case l.text[0] == '#':
			err = reader.addComment(l)
		default:
			err = reader.addRule(l)
		}
		if err != nil {
			return File{}, err
		}
	}
	if err := reader.endComment(); err != nil {
		return File{}, err
	}
	// In a file whose rules are all drafts, such a line is a remark like any other.
	if reader.stray != nil && slices.ContainsFunc(reader.file.Rules, func(rule Rule) bool { return rule.Owner != "" }) {
		return File{}, reader.stray
	}
	return reader.file, nil
}

func (n *nativeReader) warn(number int, format string, args ...any) {
	n.file.Warnings = append(n.file.Warnings, fmt.Sprintf("line %d: ", number)+fmt.Sprintf(format, args...))
}

// splitKey gives no key for a remark.
func splitKey(text string) (key, value string) {
	if m := keyForm.FindStringSubmatch(text); m != nil {
		return keys[keySpacing.Replace(strings.ToLower(m[1]))], m[2]
	}
	return "", ""
}

func (n *nativeReader) addComment(l line) error {
	body := strings.TrimLeft(l.text, "#")
	text := strings.TrimSpace(body)
	key, value := splitKey(text)
	// A second owner starts another entry: a pasted one that has no rule line may lack a blank line after it.
	if n.comment.used || (key == "owner" && n.comment.fields[key] != nil && n.comment.fields["cluster"] != nil) {
		if err := n.endComment(); err != nil {
			return err
		}
	}
	c := &n.comment
	c.size += len(l.text)
	if key == "" {
		c.remarks = append(c.remarks, line{l.number, text})
	}
	switch _, err := splitPattern(text); {
	case key == "switched-off":
		return n.addRule(line{l.number, value})
	case key != "":
		if c.fields == nil {
			c.fields = map[string][]line{}
		}
		c.fields[key], c.lastKey = append(c.fields[key], line{l.number, value}), key
	case err == nil:
		// A rule that someone commented out takes its metadata with it.
		if c.fields != nil {
			n.comment = comment{}
		}
	case (c.lastKey == "reason" || c.lastKey == "remove-when") && strings.HasPrefix(body, "  "):
		if text != "" {
			c.fields[c.lastKey] = append(c.fields[c.lastKey], line{continued, text})
		}
	case countLetters(text) > 0:
		c.prose, c.lastKey = append(c.prose, text), ""
	}
	return nil
}

func (n *nativeReader) endComment() error {
	c := n.comment
	n.comment = comment{}
	switch {
	case c.used:
	case c.fields["cluster"] != nil:
		if err := n.keep(Rule{Line: c.fields["cluster"][0].number}, c); err != nil {
			return err
		}
	case c.fields["owner"] != nil:
		n.warn(c.fields["owner"][0].number, "this metadata belongs to no rule: put the rule directly below it")
	default:
		for _, key := range limitKeys {
			if c.fields[key] != nil && canLimit(key, c.fields[key][0].text) {
				n.noteStray(c.fields[key][0].number, key)
			}
		}
		if c.prose != nil {
			n.heading, n.headingSize = c.prose, c.size
		}
	}
	return c.mistypedKey()
}

func (n *nativeReader) noteStray(number int, key string) {
	if n.stray == nil {
		n.stray = fmt.Errorf(`line %d: this "%s:" limits no rule: put it above the rule, with the rule's other keys and no blank line`, number, key)
	}
}

func (n *nativeReader) addRule(l line) error {
	c := n.comment
	if at := besideForm.FindStringIndex(l.text); at != nil {
		n.warn(l.number, `the detector takes the comment beside this rule as part of its pattern: move it to the line above`)
		l.text, c.prose = l.text[:at[0]], []string{l.text[at[1]:]}
		if key, value := splitKey(c.prose[0]); canLimit(key, value) {
			n.noteStray(l.number, key)
		}
	}
	pattern, err := splitPattern(l.text)
	if err != nil {
		return fmt.Errorf("line %d: %w", l.number, err)
	}
	if strings.HasPrefix(pattern.template, " ") {
		n.warn(l.number, "the blank after the colon is part of the pattern, which may then match nothing")
	}
	n.comment.used = true
	return n.keep(Rule{Pattern: pattern.String(), Line: l.number}, c)
}

func (n *nativeReader) keep(rule Rule, c comment) error {
	if n.expanded += c.size; c.fields == nil {
		n.expanded += n.headingSize
	}
	switch {
	case len(n.file.Rules) == maxNativeRules:
		return fmt.Errorf("line %d: the file %w of %d rules", rule.Line, errPastLimit, maxNativeRules)
	case n.expanded > maxExpanded:
		return fmt.Errorf("line %d: with each comment written out for every rule below it, the file %w of %d MiB", rule.Line, errPastLimit, maxExpanded>>20)
	}
	n.file.Rules = append(n.file.Rules, n.describe(rule, c))
	return nil
}

func partsList(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// afterVariables is a remark, whose words must not be taken for more names.
var afterVariables = lazyregexp.New(`\s(?:#|//|[-–—]+\s|\().*`)

// variablesOnLine reads names as people list them: in quotes or brackets too, and with a remark after them.
func variablesOnLine(text string) (names []string) {
	// This parenthesis starts no remark.
	const opener = "\x00"
	text = unnamedEntry.ReplaceAllStringFunc(text, func(entry string) string { return opener + entry[1:] })
	text = afterVariables.ReplaceAllString(text, "")
	for _, word := range strings.FieldsFunc(text, partsList) {
		if word = strings.TrimRight(strings.Trim(word, "\"'`“”‘’[];"), "."); word != "" {
			names = append(names, strings.ReplaceAll(word, opener, "("))
		}
	}
	return names
}

// describe fills in what the comment says of a rule.
func (n *nativeReader) describe(rule Rule, c comment) Rule {
	list := func(key string) []string { return strings.FieldsFunc(c.value(key, " "), partsList) }
	rule.Target, rule.Fingerprints = ByPattern, slices.Concat(list("cluster"), list("approved"))
	for _, l := range c.fields["variable"] {
		rule.Variables = append(rule.Variables, variablesOnLine(l.text)...)
	}
	if c.fields["cluster"] != nil {
		rule.Target = ByCluster
	}
	rule.Owner, rule.Reason = c.value("owner", " "), c.value("reason", "\n")
	rule.SuggestedOwner = c.value("suggested-owner", " ")
	rule.Detector, rule.Job = c.value("detector", " "), c.value("job", " ")
	rule.Removal = ParseCondition(c.value("remove-when", "\n"))
	rule.ExpiresAt, rule.CreatedAt = n.time(c, "expires"), n.time(c, "created")

	prose := c.prose
	if c.fields == nil && wording(prose) == "" {
		prose = slices.Concat(n.heading, prose)
		if n.heading != nil {
			n.file.headed = append(n.file.headed, len(n.file.Rules))
		}
	}
	linked := map[string]bool{}
	for _, link := range slices.Concat(strings.Fields(c.value("link", " ")), urlForm.FindAllString(strings.Join(prose, " "), -1)) {
		if !linked[link] {
			rule.Links, linked[link] = append(rule.Links, link), true
		}
	}
	if c.fields["reason"] == nil {
		rule.Reason = cmp.Or(wording(prose), strings.Join(rule.Links, " "))
	}
	if err := rule.Validate(); err != nil {
		n.warn(rule.Line, "%v", err)
	}
	return rule
}

func (c comment) value(key, separator string) string {
	var value strings.Builder
	for _, l := range c.fields[key] {
		if l.number == continued {
			value.WriteString(" ")
		} else {
			value.WriteString(separator)
		}
		value.WriteString(l.text)
	}
	return strings.TrimSpace(value.String())
}

func (n *nativeReader) time(c comment, key string) time.Time {
	text := c.value(key, " ")
	if text == "" {
		return time.Time{}
	}
	parsed, err := ParseTime(text)
	if err != nil {
		n.warn(c.fields[key][0].number, "%s: %v", key, err)
	}
	return parsed
}

// wording joins the lines of a comment that say more than a link.
func wording(prose []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(prose), func(text string) bool {
		return countLetters(urlForm.ReplaceAllString(text, "")) == 0
	}), " ")
}
