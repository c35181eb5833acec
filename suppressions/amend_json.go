package suppressions

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// amendJSON gives the rules of an export the parts that they have gained, and adds the further ones.
// It edits the text, since a Rule has no room for what Read passes over: removed rules, and unknown keys.
func amendJSON(file []byte, rules []Rule) ([]byte, error) {
	if file = bytes.TrimSpace(text.Bytes(file)); !utf8.Valid(file) {
		return nil, errors.New("a JSON export can be edited only in UTF-8: save it so")
	}
	raw, err := jsonItems(file)
	if err != nil {
		return nil, err
	}
	items := []any{}
	for _, item := range raw {
		old, removed, err := readJSONRule(item)
		if err == nil && !removed && len(rules) > 0 {
			item, err = withParts(item, old, rules[0])
			rules = rules[1:]
		}
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	for _, rule := range rules {
		items = append(items, rule)
	}
	if file[0] == '[' {
		return printable.JSON(items)
	}
	if file, err = withMember(file, "items", items); err != nil {
		return nil, err
	}
	return printable.JSON(json.RawMessage(file))
}

func withParts(item []byte, old, rule Rule) (_ []byte, err error) {
	was, now, values := partsOf(old), partsOf(rule), []any{rule.Owner, rule.Reason, rule.Removal, rule.ExpiresAt}
	for i, key := range []string{"owner", "reason", "removal_condition", "expires_at"} {
		if err == nil && now[i] != was[i] {
			item, err = withMember(item, key, values[i])
		}
	}
	return item, err
}

// withMember sets a key of an object that has some. Like encoding/json, it goes by the last one of that name in any case.
func withMember(object []byte, key string, value any) ([]byte, error) {
	encoded, err := printable.JSON(value)
	if err != nil {
		return nil, err
	}
	decoder, start, end := json.NewDecoder(bytes.NewReader(object)), 0, 0
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		token, _ := decoder.Token() // Decode then fails too.
		var old json.RawMessage
		err = decoder.Decode(&old)
		if name, _ := token.(string); strings.EqualFold(name, key) {
			end = int(decoder.InputOffset())
			start = end - len(old)
		}
	}
	if end == 0 {
		start, end, encoded = len(object)-1, len(object)-1, append([]byte(`,"`+key+`":`), encoded...)
	}
	return slices.Concat(object[:start], encoded, object[end:]), err
}
