package suppressions

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/spelling"
)

// limitKeys narrow a rule, so that it would excuse more if one of them were passed over.
var limitKeys = []string{"approved", "cluster", "detector", "job", "variable"}

// longestKey is past the length of anything that is meant as a key.
const longestKey = 40

// partKeys are the four parts, without which a rule is a draft.
var partKeys = []string{"owner", "reason", "remove-when", "expires"}

var (
	// looseKeyForm also takes a key that has lost its colon.
	looseKeyForm = lazyregexp.New(`^\W*(\pL[\pL\d_-]*)[^\pL\d]+(.*)$`)
	fingerprints = lazyregexp.New(`^["'\[]*v\d+-[0-9a-f]{8,}\b`)
	detectorName = lazyregexp.New(`(?i)^["']?(?:` + strings.Join(detectorNames(), "|") + `)["']?$`)
)

// canLimit tells a limit from a heading such as "Detector: ThreadSanitizer" or "Approved: by the leads". A job may have any name.
func canLimit(key, value string) bool {
	switch key {
	case "approved", "cluster":
		return fingerprints.MatchString(value)
	case "detector":
		return detectorName.MatchString(value)
	case "variable":
		return value != "" && !strings.Contains(value, " ")
	}
	return key == "job"
}

// mistypedKey gives an error for a remark that was meant as a key. Only a comment that has other keys can hold one.
func (c comment) mistypedKey() error {
	if c.fields == nil {
		return nil
	}
	for _, remark := range c.remarks {
		if typed, meant := c.meantKey(remark.text); meant != "" {
			return fmt.Errorf(`line %d: unknown key %.40q: did you mean "%s:"? If it is a remark, reword it`, remark.number, typed, meant)
		}
	}
	return nil
}

// meantKey takes the value into account, since "Bob:" is as near to "job:" as "jobs:" is.
func (c comment) meantKey(text string) (typed, meant string) {
	m := keyForm.FindStringSubmatch(text)
	hasColon := m != nil
	if !hasColon {
		if m = looseKeyForm.FindStringSubmatch(text); m == nil {
			return "", ""
		}
	}
	typed, value := m[1], m[2]
	if len(typed) > longestKey {
		return "", ""
	}
	word := keySpacing.Replace(strings.ToLower(typed))
	like := func(key string) bool { return strings.Contains(word, key) || spelling.Distance(word, key) <= 2 }
	switch {
	case fingerprints.MatchString(value) && like("cluster"):
		return typed, "cluster"
	case fingerprints.MatchString(value) && (like("approved") || like("fingerprint") || strings.HasPrefix(word, "approv")):
		return typed, "approved"
	case detectorName.MatchString(value) && like("detector"):
		return typed, "detector"
	case (word == "var" || word == "variable" || word == "variables") && canLimit("variable", value) && strings.ContainsAny(text, ":."):
		return typed, "variable"
	case !hasColon:
		return "", ""
	case slices.Contains(jobSynonyms, word):
		return typed, "job"
	}
	for _, key := range slices.Concat(limitKeys, partKeys) {
		if slices.Contains(partKeys, key) && c.fields[key] != nil {
			continue
		}
		if spelling.Distance(word, key) != 1 || slices.Contains(otherWords, word) {
			continue
		}
		// One letter for another often makes a different word, so then a sentence after it is a remark.
		if !isSubstitution(word, key) || slices.Contains(partKeys, key) || !strings.Contains(value, " ") {
			return typed, key
		}
	}
	return "", ""
}

// otherWords are one letter from a key, and no slip for it.
var otherWords = []string{"approver", "bob", "rob", "joe", "jon", "joy", "oob"}

var jobSynonyms = []string{"job-name", "jobname", "job-names", "only-job", "job-only", "ci-job"}

func isSubstitution(word, key string) bool {
	return len(word) == len(key) && !slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(key))))
}

// jsonKeys maps the keys of a JSON rule, and their names in a native file, to the former.
var jsonKeys = map[string]string{
	"target": "target", "pattern": "pattern", "fingerprints": "fingerprints", "detector": "detector", "job": "job",
	"owner": "owner", "reason": "reason", "removal_condition": "removal_condition", "expires_at": "expires_at", "state": "state",
	"variables": "variables", "variable": "variables",
	"approved": "fingerprints", "cluster": "fingerprints", "remove_when": "removal_condition", "expires": "expires_at", "job_name": "job",
}

// mistypedJSONKey lets other keys pass: the API's list of rules has many, and a later release may add more.
func mistypedJSONKey(typed string) error {
	word := strings.ToLower(typed)
	if jsonKeys[word] == word || len(word) > longestKey {
		return nil
	}
	for _, key := range jsonKeyNames {
		if spelling.Distance(word, key) <= min(len(key)/3, 2) {
			return fmt.Errorf("unknown key %.40q: did you mean %q?", typed, jsonKeys[key])
		}
	}
	return nil
}

var jsonKeyNames = slices.Sorted(maps.Keys(jsonKeys))
