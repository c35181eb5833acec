package policy

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/spelling"
)

// maxMistakes keeps the error readable when the file is something else altogether.
const maxMistakes = 20

// reader checks each value at its node, because decoding into structs loses the line of a bad one.
type reader struct {
	mistakes []error
	// paths counts towards maxPaths.
	paths    int
	patterns redact.Budget
}

// fields maps each key that a mapping may hold to what reads its value.
type fields map[string]func(value *yaml.Node, key string)

func into[T any](target *T, read func(*yaml.Node, string) T) func(*yaml.Node, string) {
	return func(node *yaml.Node, key string) { *target = read(node, key) }
}

// listOf reads a list, and takes a single value for a list of one.
func listOf[T any](r *reader, read func(*yaml.Node, string) T) func(*yaml.Node, string) []T {
	return func(node *yaml.Node, key string) []T {
		if isNull(node) {
			return nil
		}
		if node.Kind != yaml.SequenceNode {
			return []T{read(node, key)}
		}
		if len(node.Content) > maxEntries {
			r.fail(node, "%s has more than %d entries", key, maxEntries)
			return nil
		}
		var list []T
		for _, item := range node.Content {
			if len(r.mistakes) < maxMistakes {
				list = append(list, read(resolve(item), key))
			}
		}
		return list
	}
}

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	if len(r.mistakes) < maxMistakes {
		r.mistakes = append(r.mistakes, fmt.Errorf("%s:%d: %s", FileName, node.Line, fmt.Sprintf(format, args...)))
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// entries yields the keys and values of a mapping, and then those that "<<" merges into it.
func (r *reader) entries(node *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			if !isNull(node) {
				r.fail(node, "%s must hold lines of the form \"key: value\", not %s", what, describe(node))
			}
			return
		}
		values := r.decodeMapping(node, what)
		for i := 0; i < len(node.Content) && values != nil; i += 2 {
			if key := resolve(node.Content[i]); key.ShortTag() != "!!merge" {
				delete(values, key.Value)
				if !yield(key, resolve(node.Content[i+1])) {
					return
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			value := values[name]
			if !yield(&yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: value.Line}, resolve(&value)) {
				return
			}
		}
	}
}

// decodeMapping leaves merges and repeated keys to the library. It gives nil after a mistake.
func (r *reader) decodeMapping(node *yaml.Node, what string) map[string]yaml.Node {
	if len(r.mistakes) >= maxMistakes {
		return nil
	}
	if countKeys(node) > maxEntries {
		r.fail(node, "%s has more than %d entries", what, maxEntries)
		return nil
	}
	values := map[string]yaml.Node{}
	err := node.Decode(&values)
	if err == nil {
		return values
	}
	if listed, ok := errors.AsType[*yaml.TypeError](err); ok {
		r.mistakes = append(r.mistakes, fmt.Errorf("%s:%s", FileName, strings.TrimPrefix(listed.Errors[0], "line ")))
	} else {
		r.fail(node, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return nil
}

// fields reads a mapping, and reports whether it held no mistake.
func (r *reader) fields(node *yaml.Node, what string, known fields) bool {
	before := len(r.mistakes)
	for key, value := range r.entries(node, what) {
		if read, ok := known[key.Value]; ok {
			read(value, key.Value)
		} else {
			r.fail(key, "unknown key %q in %s: %s", key.Value, what, suggest(key.Value, slices.Sorted(maps.Keys(known))))
		}
	}
	return len(r.mistakes) == before
}

func (r *reader) text(node *yaml.Node, key string) string {
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		r.fail(node, "%s: a value that starts with ! needs quotes", key)
		return ""
	}
	if node.Kind != yaml.ScalarNode || isNull(node) || strings.TrimSpace(node.Value) == "" {
		r.fail(node, "%s must be text, not %s", key, describe(node))
		return ""
	}
	return strings.TrimSpace(node.Value)
}

func (r *reader) boolean(node *yaml.Node, key string) bool {
	var value bool
	if isNull(node) || node.Decode(&value) != nil {
		r.fail(node, "%s must be true or false, not %s", key, describe(node))
	}
	return value
}

func (r *reader) count(node *yaml.Node, key string) int { return r.number(node, key, 1) }

func (r *reader) bound(node *yaml.Node, key string) *int { return new(r.number(node, key, 0)) }

func (r *reader) number(node *yaml.Node, key string, least int) int {
	value, err := strconv.Atoi(strings.ReplaceAll(node.Value, "_", ""))
	if err != nil || value < least {
		r.fail(node, "%s must be a whole number, %d or more, not %s", key, least, describe(node))
	}
	return value
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case isNull(node) || strings.TrimSpace(node.Value) == "":
		return "nothing"
	}
	return fmt.Sprintf("%.60q", node.Value)
}

// suggest names the choice that word is a likely slip for, or else all of them.
func suggest(word string, choices []string) string {
	word = strings.ToLower(word)
	nearest, least := "", min(len(word)/3, 3)+1
	for _, choice := range choices {
		if distance := spelling.Distance(word, choice); distance < least {
			nearest, least = choice, distance
		} else if nearest == "" && len(word) > 3 && strings.Contains(choice, word) {
			nearest = choice
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(choices, ", ")
}
