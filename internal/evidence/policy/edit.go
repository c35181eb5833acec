package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/text/printable"
)

// Edit is one change to a policy file.
type Edit struct {
	// Keys lead from the top of the file to the value.
	Keys []string
	// Value is YAML on one line.
	Value string
	// Append adds the value to a list, where it would otherwise replace what is there.
	Append bool
}

// Edits write all that the workload sets.
func (w Workload) Edits() (edits []Edit) {
	set := func(isSet bool, value string, keys ...string) {
		if isSet {
			edits = append(edits, Edit{Keys: append([]string{"workloads", w.Name}, keys...), Value: value})
		}
	}
	list := func(items []string) string {
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = printable.YAMLWord(item)
		}
		return "[" + strings.Join(words, ", ") + "]"
	}
	set(w.SharedResource != "", printable.YAMLWord(w.SharedResource), "shared_resource")
	set(len(w.Operations) > 0, list(w.Operations), "operations")
	set(w.Concurrency > 0, strconv.Itoa(w.Concurrency), "concurrency")
	set(w.Cancellation != "", printable.YAMLWord(w.Cancellation), "cancellation")
	set(w.Iterations > 0, strconv.Itoa(w.Iterations), "iterations")
	set(w.Marker != "", printable.YAMLWord(w.Marker), "marker")
	set(w.Stress, "true", "stress")
	set(len(w.Reports) > 0, list(w.Reports), "reports")
	for key, limit := range w.Bounds.All() {
		set(true, strconv.Itoa(limit), "bounds", key)
	}
	return edits
}

// String gives the edit as YAML on one line.
func (e Edit) String() string { return e.flow(0) }

func (e Edit) flow(from int) string {
	value := e.Value
	if e.Append {
		value = "[" + value + "]"
	}
	for i, key := range slices.Backward(e.Keys[from:]) {
		if value = printable.YAMLWord(key) + ": " + value; i > 0 {
			value = "{" + value + "}"
		}
	}
	return value
}

func (e Edit) block(from int, indent, step string) (lines []string) {
	for _, key := range e.Keys[from:] {
		lines, indent = append(lines, indent+printable.YAMLWord(key)+":"), indent+step
	}
	if e.Append {
		return append(lines, indent+"- "+e.Value)
	}
	lines[len(lines)-1] += " " + e.Value
	return lines
}

// Apply edits the text of a policy file in place, since writing its values out again would lose its
// layout. It refuses where the result would mean anything but the edit, as through a shared anchor.
func (e Edit) Apply(text []byte) ([]byte, error) {
	body, marked := bytes.CutPrefix(text, []byte(byteOrderMark))
	if bytes.IndexByte(body, 0) >= 0 {
		return nil, fmt.Errorf("%s can be edited only in UTF-8: save it so", FileName)
	}
	var document yaml.Node
	var want, got, value any
	if err := cmp.Or(yaml.Unmarshal(body, &document), yaml.Unmarshal(withLastLineEnd(string(body)), &want), yaml.Unmarshal([]byte(e.Value), &value)); err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	source := newSource(string(body))
	source.edit(&document, e)
	after := strings.Join(source.lines, "")
	if yaml.Unmarshal(withLastLineEnd(after), &got) != nil || !reflect.DeepEqual(got, e.applied(want, 0, value, source.prepended)) {
		return nil, fmt.Errorf("%s is laid out in a way that cannot be edited safely: add this to it by hand: %s", FileName, e)
	}
	if marked {
		after = byteOrderMark + after
	}
	_, err := Parse([]byte(after))
	return []byte(after), err
}

const byteOrderMark = "\ufeff"

// withLastLineEnd keeps a block of text at the end of a file from differing by the line end that an edit gives it.
func withLastLineEnd(text string) []byte { return []byte(strings.TrimSuffix(text, "\n") + "\n") }

// applied makes the edit to decoded values. With first, a list gets the value at its start.
func (e Edit) applied(old any, depth int, value any, first bool) any {
	if depth == len(e.Keys) {
		switch list, _ := old.([]any); {
		case !e.Append:
			return value
		case list == nil && old != nil:
			return []any{old, value}
		case first:
			return append([]any{value}, list...)
		default:
			return append(list, value)
		}
	}
	mapping, _ := old.(map[string]any)
	if mapping == nil {
		mapping = map[string]any{}
	}
	mapping[e.Keys[depth]] = e.applied(mapping[e.Keys[depth]], depth+1, value, first)
	return mapping
}

// source is a file's lines, each with its end.
type source struct {
	lines []string
	end   string
	// prepended is true once an entry went before the others.
	prepended bool
}

func newSource(text string) *source {
	s := &source{lines: slices.Collect(strings.Lines(text)), end: "\n"}
	if strings.Contains(text, "\r\n") {
		s.end = "\r\n"
	}
	return s
}

func (s *source) edit(document *yaml.Node, e Edit) {
	step := "  "
	if len(document.Content) == 0 || isNull(document.Content[0]) {
		s.insert(len(s.lines), e.block(0, "", step))
		return
	}
	var key *yaml.Node
	node, depth := document.Content[0], 0
	for i := 1; i < len(node.Content); i += 2 {
		if child := node.Content[i]; child.Kind == yaml.MappingNode && len(child.Content) > 0 && child.Style&yaml.FlowStyle == 0 {
			step = strings.Repeat(" ", max(1, child.Content[0].Column-node.Content[0].Column))
			break
		}
	}
	for ; depth < len(e.Keys); depth++ {
		at := keyIndex(node, e.Keys[depth])
		if at < 0 {
			break
		}
		key, node = node.Content[at], node.Content[at+1]
	}

	switch whole, flow := depth == len(e.Keys), node.Style&yaml.FlowStyle != 0; {
	case whole && !e.Append:
		s.replace(node, e.Value)
	case isNull(node):
		s.replace(node, "")
		s.insert(s.endOf(key), e.block(depth, s.indentOf(key)+step, step))
	case flow && whole:
		s.prepend(node, e.Value)
	case flow:
		s.prepend(node, e.flow(depth))
	case whole && node.Kind == yaml.SequenceNode:
		s.insert(s.endOf(key), e.block(depth, s.indentOfDash(node.Content[0]), step))
	case !whole && node.Kind == yaml.MappingNode:
		last := node.Content[len(node.Content)-2]
		s.insert(s.endOf(last), e.block(depth, s.indentOf(last), step))
	}
}

func keyIndex(mapping *yaml.Node, name string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// cut splits a node's line where the node starts. YAML also counts line breaks that source does not.
func (s *source) cut(node *yaml.Node) (line *string, before, after string) {
	line = &s.lines[min(node.Line, len(s.lines))-1]
	runes := []rune(*line)
	at := min(node.Column-1, len(runes))
	return line, string(runes[:at]), string(runes[at:])
}

func (s *source) indentOf(node *yaml.Node) string {
	line, _, _ := s.cut(node)
	return (*line)[:len(*line)-len(strings.TrimLeft(*line, " "))]
}

// indentOfDash allows for a dash on a line above its item.
func (s *source) indentOfDash(item *yaml.Node) string {
	dash := yaml.Node{Line: min(item.Line, len(s.lines)), Column: 1}
	for dash.Line > 1 && !strings.HasPrefix(strings.TrimSpace(s.lines[dash.Line-1]), "-") {
		dash.Line--
	}
	return s.indentOf(&dash)
}

func (s *source) replace(scalar *yaml.Node, value string) {
	line, before, after := s.cut(scalar)
	*line = before + strings.Replace(after, scalar.Value, value, 1)
}

// prepend adds an entry behind the opening bracket, which is the one place that a flow collection is sure to have.
func (s *source) prepend(collection *yaml.Node, entry string) {
	line, before, after := s.cut(collection)
	if len(collection.Content) > 0 {
		entry += ", "
	}
	at := strings.IndexAny(after, "{[") + 1
	if strings.TrimSpace(after[at:]) == "" {
		entry = strings.TrimSuffix(entry, " ")
	}
	*line, s.prepended = before+after[:at]+entry+after[at:], true
}

// endOf gives the number of the last line of a key's value.
func (s *source) endOf(key *yaml.Node) int {
	end, indent := min(key.Line, len(s.lines)), s.indentOf(key)
	for i := end; i < len(s.lines); i++ {
		rest, within := strings.CutPrefix(s.lines[i], indent)
		switch text := strings.TrimSpace(rest); {
		case text == "":
		case within && (rest[0] == ' ' || rest[0] == ']' || rest[0] == '}' || text == "-" || strings.HasPrefix(rest, "- ")):
			end = i + 1
		case text[0] != '#':
			return end
		}
	}
	return end
}

func (s *source) insert(after int, lines []string) {
	if after > 0 && !strings.HasSuffix(s.lines[after-1], "\n") {
		s.lines[after-1] += s.end
	}
	s.lines = slices.Insert(s.lines, after, strings.Join(lines, s.end)+s.end)
}
