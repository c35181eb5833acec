package policy

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/spelling"
)

// maxMistakes keeps the error readable when the file is something else altogether.
const maxMistakes = 20

// reader walks YAML nodes by hand, because decoding into structs loses the line of a bad value.
type reader struct{ mistakes []error }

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
		lines := map[string]int{}
		pairs := slices.Clone(node.Content)
		for i := 0; i < len(pairs); i += 2 {
			key, value, own := pairs[i], resolve(pairs[i+1]), i < len(node.Content)
			line, repeated := lines[key.Value]
			switch {
			case repeated && own:
				r.fail(key, "the key %q is already set on line %d", key.Value, line)
			case repeated && key.ShortTag() == "!!merge":
				r.fail(key, "a mapping that is merged with << cannot use << itself")
			case repeated:
			case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
				pairs = append(pairs, value.Content...)
			case !yield(key, value):
				return
			}
			lines[key.Value] = key.Line
		}
	}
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
