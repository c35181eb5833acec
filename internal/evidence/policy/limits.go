package policy

import (
	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// A policy comes with any pull request, and the server applies a kept one to every upload.
const (
	// MaxSize is low because YAML takes a hundred times its size to parse.
	MaxSize = 256 << 10
	// maxExpanded bounds the file with its aliases written out, counting nodeSize more for each value.
	maxExpanded = 1 << 20
	nodeSize    = 4
	// maxEntries bounds a list or a mapping. The YAML library compares each key with every other.
	maxEntries = 1000
	// maxPatternSize bounds a path pattern, a name and a redact pattern.
	maxPatternSize = 4096
	// maxPaths bounds all path patterns together, counting each choice that their braces give.
	maxPaths = 10_000
)

// checkExpansion stops counting at the limit, so it also ends for an alias that holds itself.
func (r *reader) checkExpansion(root *yaml.Node) {
	size := 0
	for pending := []*yaml.Node{root}; len(pending) > 0; {
		node := pending[len(pending)-1]
		target := resolve(node)
		pending = append(pending[:len(pending)-1], target.Content...)
		if size += len(target.Value) + nodeSize*len(target.Content); size > maxExpanded {
			r.fail(node, "with its aliases written out the file is larger than 1 MiB: use fewer aliases, or shorter values")
			return
		}
	}
}

// countKeys includes the keys that "<<" merges into a mapping. It needs checkExpansion to have passed.
func countKeys(node *yaml.Node) int {
	node = resolve(node)
	count := 0
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode, i%2 == 1 && node.Content[i-1].ShortTag() == "!!merge":
			count += countKeys(child)
		case i%2 == 0:
			count++
		}
	}
	return count
}

var characterClass = lazyregexp.New(`\[[^\]]*\]`)

// choices counts the patterns that the braces stand for, up to one more than maxPaths.
func choices(pattern string) int {
	// A brace or comma between brackets is a plain character.
	pattern = characterClass.ReplaceAllString(pattern, "?")
	// Each open brace has the choices of its finished alternatives, and those of its present one.
	type group struct{ finished, present int }
	open := []group{{present: 1}}
	for _, sign := range pattern {
		last := &open[len(open)-1]
		switch {
		case sign == '{':
			open = append(open, group{present: 1})
		case sign == ',' && len(open) > 1:
			last.finished, last.present = last.finished+last.present, 1
		case sign == '}' && len(open) > 1:
			open = open[:len(open)-1]
			outer := &open[len(open)-1]
			outer.present = min(outer.present*min(last.finished+last.present, maxPaths+1), maxPaths+1)
		}
	}
	return open[0].present
}

func (r *reader) countPaths(node *yaml.Node, pattern string) {
	before := r.paths
	if r.paths += choices(pattern); before <= maxPaths && r.paths > maxPaths {
		r.fail(node, "with their braces written out the file has more than %d path patterns", maxPaths)
	}
}

// shortText is text for what is matched against every file or line.
func (r *reader) shortText(node *yaml.Node, key string) string {
	text := r.text(node, key)
	if len(text) > maxPatternSize {
		r.fail(node, "%s is longer than %d bytes", key, maxPatternSize)
		return ""
	}
	return text
}
