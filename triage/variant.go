package triage

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/suppressions"
)

// SplitBy is one of the two ways in which the reports of a cluster differ.
type SplitBy string

// The ways to split a cluster.
const (
	ByLines SplitBy = "lines"
	ByPath  SplitBy = "path"
)

// maxPathDepth is how many of the project's own callers tell one call path from another.
const maxPathDepth = 6

// Shape is what tells apart the conflicts of one fingerprint. Each list is sorted, with an entry for each access.
type Shape struct {
	Fingerprint string `json:"fingerprint"`
	// Lines are as file:line, and Paths name functions from the outermost to the access.
	Lines []string `json:"lines"`
	Paths []string `json:"paths"`
	// Code is a digest of the text of the lines, which outlasts their numbers. It is empty without source.
	Code string `json:"code,omitempty"`
	// Variable is what raced, where that is known. Each keeps a sample, from which a rule learns its name.
	Variable string `json:"variable,omitempty"`
}

// ShapeOf describes a conflict.
func ShapeOf(fingerprint string, sample Sample) Shape {
	shape := Shape{Fingerprint: fingerprint, Variable: suppressions.VariableOf(sample.Conflict)}
	var code []string
	for _, stack := range collidingStacks(sample.Conflict) {
		at := frames.SiteIndex(stack)
		if at < 0 {
			continue
		}
		shape.Lines = append(shape.Lines, portablePlace(sample.Checkout, stack[at]))
		shape.Paths = append(shape.Paths, callPath(stack[at:]))
		if excerpt, ok := sample.Source.At(sample.Checkout, stack[at]); ok {
			line := strings.Split(excerpt.Text, "\n")[excerpt.Line-excerpt.Start]
			code = append(code, frames.ShortName(stack[at])+" "+strings.Join(strings.Fields(line), ""))
		}
	}
	if len(code) > 0 && len(code) == len(shape.Lines) {
		slices.Sort(code)
		shape.Code = digest(slices.Compact(code)...)
	}
	shape.Lines, shape.Paths = sortedSet(shape.Lines), sortedSet(shape.Paths)
	return shape
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	items = slices.Compact(items)
	return items[:min(len(items), maxSourceFrames)]
}

// portablePlace leaves out the folder, which depends on the checkout and on whether a record names it.
func portablePlace(checkout Checkout, frame parsers.Frame) string {
	return path.Base(checkout.Place(frame))
}

func callPath(stack []parsers.Frame) string {
	var names []string
	for _, frame := range stack {
		if !frames.IsRuntime(frame) && len(names) < maxPathDepth {
			names = slices.Compact(append(names, frames.ShortName(frame)))
		}
	}
	slices.Reverse(names)
	return strings.Join(names, " → ")
}

// Key is the same for equal shapes.
func (s Shape) Key() string {
	return digest(s.Fingerprint, s.Group(ByLines), s.Group(ByPath), s.Code+s.Variable)
}

// Group names the shape's line pair or call path.
func (s Shape) Group(by SplitBy) string {
	if by == ByPath {
		return digest(s.Paths...)
	}
	return digest(s.Lines...)
}

// likeness says how surely two shapes have the same line pair or call path, and is 0 if they do not.
// Where both have source its text counts most, so that a split outlasts an edit that moves the lines.
func (s Shape) likeness(other Shape, by SplitBy) int {
	likeness := 0
	if s.Group(by) == other.Group(by) {
		likeness++
	}
	if by == ByLines && s.Code != "" && s.Code == other.Code {
		likeness += 2
	}
	return likeness
}

// Variant is all the conflicts of one shape. A cluster is a set of variants.
type Variant struct {
	ID ID `json:"id"`
	Shape
	// Reports counts its conflicts, in all runs.
	Reports  int      `json:"reports"`
	LastSeen Sighting `json:"last_seen"`
	// Worth is the Quality of its sample, and Fork is true if a fork brought that.
	Worth int  `json:"worth"`
	Fork  bool `json:"fork,omitempty"`
	// Latest is its latest report from the default branch.
	Latest Recency `json:"latest,omitzero"`
	// Pins are the splits that have moved it, the latest last. Without any, it goes with its fingerprint.
	Pins []Pin `json:"pins,omitempty"`
}

// Pin holds a variant in a cluster that was split off.
type Pin struct {
	Cluster ID      `json:"cluster"`
	By      SplitBy `json:"by"`
}

// PinsFor says which splits hold for a shape that is new: those of each variant of its fingerprint
// whose line pair or call path it shares, unless one that was left behind fits it as well.
func PinsFor(shape Shape, known []Variant) []Pin {
	inside := map[Pin]int{}
	for _, variant := range known {
		for _, pin := range variant.Pins {
			inside[pin] = max(inside[pin], shape.likeness(variant.Shape, pin.By))
		}
	}
	var pins []Pin
	for pin, likeness := range inside {
		closer := func(v Variant) bool {
			return !slices.Contains(v.Pins, pin) && shape.likeness(v.Shape, pin.By) > likeness
		}
		if likeness > 0 && !slices.ContainsFunc(known, closer) {
			pins = append(pins, pin)
		}
	}
	slices.SortFunc(pins, func(a, b Pin) int { return int(a.Cluster) - int(b.Cluster) })
	// A split of a part holds only for what is in that part.
	var chain []Pin
	for _, pin := range pins {
		if longer := append(slices.Clip(chain), pin); slices.ContainsFunc(known, func(v Variant) bool {
			return len(v.Pins) >= len(longer) && slices.Equal(v.Pins[:len(longer)], longer)
		}) {
			chain = longer
		}
	}
	return chain
}

// VariantGroup is one line pair, or one call path, of a cluster.
type VariantGroup struct {
	By  SplitBy `json:"by"`
	Key string  `json:"key"`
	// Sides has an entry for each distinct access.
	Sides    []string `json:"sides"`
	Reports  int      `json:"reports"`
	LastSeen Sighting `json:"last_seen"`
	// Variant is the one that was seen last.
	Variant ID `json:"-"`
}

// GroupVariants gives the distinct line pairs or call paths, the one seen last first.
func GroupVariants(variants []Variant, by SplitBy) []VariantGroup {
	variants = slices.SortedStableFunc(slices.Values(variants), func(a, b Variant) int { return int(b.LastSeen.Run) - int(a.LastSeen.Run) })
	groups, index := []VariantGroup{}, map[string]int{}
	for _, variant := range variants {
		key := variant.Group(by)
		if _, seen := index[key]; !seen {
			sides := variant.Lines
			if by == ByPath {
				sides = variant.Paths
			}
			index[key] = len(groups)
			groups = append(groups, VariantGroup{By: by, Key: key, Sides: append([]string{}, sides...), LastSeen: variant.LastSeen, Variant: variant.ID})
		}
		groups[index[key]].Reports += variant.Reports
	}
	return groups
}
