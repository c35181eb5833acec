package suppressions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
)

// File is what a suppression file holds.
type File struct {
	// Rules are in the file's order, duplicates included.
	Rules []Rule
	// Warnings each start with the number of a line or a rule, and tell of what may not mean what its author meant.
	Warnings []string
	// headed holds the indexes of the rules whose reason is a heading that stands apart from them.
	headed []int
}

// Read takes a native suppression file with or without metadata in its comments, C or C++ source
// with the rules in string literals, or the JSON export. A rule that lacks a part is read as it is:
// see Rule.Standing.
func Read(data []byte) (File, error) {
	// A comment in a legacy code page must not make an export invalid UTF-8.
	data = bytes.ToValidUTF8(text.Bytes(data), []byte("\ufffd"))
	if bytes.IndexByte(data, 0) >= 0 {
		return File{}, errors.New("not a text file: save it as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if isJSON(data) {
		return readJSON([]byte(text))
	}
	var lines []line
	for i, text := range strings.Split(text, "\n") {
		lines = append(lines, line{number: i + 1, text: text})
	}
	file, err := readNative(lines)
	if err == nil || errors.Is(err, errPastLimit) {
		return file, err
	}
	if lines, warnings := literalLines(text); len(lines) > 0 {
		file, err = readNative(lines)
		file.Warnings = append(warnings, file.Warnings...)
	}
	return file, err
}

func isJSON(data []byte) bool { return bytes.IndexAny(bytes.TrimSpace(text.Bytes(data)), "{[") == 0 }

// document is the JSON export. The API's list of rules has the same shape.
type document struct {
	Items []Rule `json:"items"`
}

func jsonItems(data []byte) ([]json.RawMessage, error) {
	var doc struct {
		Items *[]json.RawMessage `json:"items"`
	}
	var into any = &doc
	if bytes.TrimSpace(data)[0] == '[' {
		into = &doc.Items
	}
	if err := json.Unmarshal(data, into); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not a JSON export of suppressions: %w", err)
	}
	if doc.Items == nil {
		return nil, errors.New(`not a JSON export of suppressions: it has no "items"`)
	}
	return *doc.Items, nil
}

func readJSON(data []byte) (File, error) {
	items, err := jsonItems(data)
	if err != nil {
		return File{}, err
	}
	var file File
	for i, item := range items {
		rule, removed, err := readJSONRule(item)
		if err != nil {
			return File{}, fmt.Errorf("rule %d: %w", i+1, err)
		}
		if removed {
			continue
		}
		// As in a native file, which this may be the export of, such a rule is a draft and does not void the others.
		if err := rule.Validate(); err != nil {
			file.Warnings = append(file.Warnings, fmt.Sprintf("rule %d: %v", i+1, err))
		}
		file.Rules = append(file.Rules, rule)
	}
	return file, nil
}

func readJSONRule(data []byte) (rule Rule, removed bool, err error) {
	var item struct {
		Rule
		ExpiresAt string `json:"expires_at"`
		CreatedAt string `json:"created_at"`
		State     State  `json:"state"`
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return Rule{}, false, err
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := mistypedJSONKey(key); err != nil {
			return Rule{}, false, err
		}
	}
	if err := json.Unmarshal(data, &item); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
		}
		return Rule{}, false, err
	}
	rule = item.Rule
	rule.Pattern, rule.Job, rule.Detector = strings.TrimSpace(rule.Pattern), strings.TrimSpace(rule.Job), strings.TrimSpace(rule.Detector)
	if item.ExpiresAt != "" {
		if rule.ExpiresAt, err = ParseTime(item.ExpiresAt); err != nil {
			return Rule{}, false, fmt.Errorf("expires_at: %w", err)
		}
	}
	if item.CreatedAt != "" {
		if rule.CreatedAt, err = ParseTime(item.CreatedAt); err != nil {
			return Rule{}, false, fmt.Errorf("created_at: %w", err)
		}
	}
	if rule.Target == "" {
		rule.Target = ByPattern
		if rule.Pattern == "" && len(rule.Fingerprints) > 0 {
			rule.Target = ByCluster
		}
	}
	return rule, item.State == Removed, rule.validateForm()
}
