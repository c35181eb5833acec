package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// body is a function with its local names.
type body struct {
	*file
	function syntax.Function
	locals   []local
	// named indexes locals by name.
	named map[string][]local
	// lambdas are their bodies, in order of their start.
	lambdas []syntax.Span
}

// local is a variable or a parameter, which is in scope from its name up to end.
type local struct {
	declaration
	end int
	// position counts the function's own parameters from 1, and is 0 for anything else.
	position int
}

func (f *file) bodyOf(function syntax.Function) *body {
	if f.bodies[function.First] != nil {
		return f.bodies[function.First]
	}
	b := &body{file: f, function: function}
	f.bodies[function.First] = b
	for i := function.First; i < function.Body; i++ {
		if f.Text(i) == "(" && (strings.HasSuffix(function.BareName(), f.Text(i-1)) || f.Text(i-1) == "]") {
			b.addParameters(i, function.Last, true)
			break
		}
	}
	blocks := []int{function.Last}
	for i := function.Body; i < function.Last; i++ {
		switch text := f.Text(i); {
		case f.Tokens[i].Directive != 0:
			continue
		case text == "{":
			blocks = append(blocks, f.MatchingBracket(i))
		case text == "}" && len(blocks) > 1:
			blocks = blocks[:len(blocks)-1]
		case text == "[" && !endsValue(f.File, i-1):
			b.addLambda(i)
			continue
		case text == "(" && slices.Contains([]string{"for", "if", "while", "switch"}, f.Text(i-1)):
		case text != ";" && text != ":":
			continue
		}
		for _, d := range declarationsAt(f.File, i+1, false) {
			// "if (a & b)" and "c ? d : a * b;" declare nothing.
			if f.Text(i) != "(" && f.Text(i) != ":" || f.Text(d.at+1) == "=" || f.Text(d.at+1) == ":" || f.Text(i-1) == "for" {
				b.locals = append(b.locals, local{declaration: d, end: blocks[len(blocks)-1]})
			}
		}
	}
	b.named = map[string][]local{}
	for _, l := range b.locals {
		b.named[l.name] = append(b.named[l.name], l)
	}
	return b
}

func (b *body) addParameters(open, end int, own bool) {
	for n, span := range arguments(b.File, open) {
		for _, d := range declarationsAt(b.File, span.First, true) {
			d.value, d.pointer, d.array = nothing, d.pointer || d.array, false
			parameter := local{declaration: d, end: end}
			if own {
				parameter.position = n + 1
			}
			b.locals = append(b.locals, parameter)
		}
	}
}

func (b *body) addLambda(captures int) {
	after := b.MatchingBracket(captures) + 1
	if !slices.Contains([]string{"(", "{", "mutable"}, b.Text(after)) {
		return
	}
	open := after
	for open < b.function.Last && b.Text(open) != "{" && b.Text(open) != ";" {
		open = max(open, b.MatchingBracket(open)) + 1
	}
	if b.Text(open) != "{" {
		return
	}
	b.lambdas = append(b.lambdas, syntax.Span{First: open, Last: b.MatchingBracket(open)})
	if b.Text(after) == "(" {
		b.addParameters(after, b.MatchingBracket(open), false)
	}
	for _, capture := range arguments(b.File, captures) {
		if at := capture.First; b.Text(at+1) == "=" {
			d := declaration{name: b.Text(at), at: at, types: []string{"auto"}, value: syntax.Span{First: at + 2, Last: capture.Last}}
			b.locals = append(b.locals, local{declaration: d, end: b.MatchingBracket(open)})
		}
	}
}

// localAt finds the local that a word means.
func (b *body) localAt(i int) (found local, ok bool) {
	b.project.steps += len(b.named[b.Text(i)])
	for _, each := range b.named[b.Text(i)] {
		if each.at <= i && i <= each.end && (!ok || each.at > found.at) {
			found, ok = each, true
		}
	}
	return found, ok
}

// blockOf gives the body of the innermost lambda around a token, or else the function's.
func (b *body) blockOf(i int) syntax.Span {
	for _, lambda := range slices.Backward(b.lambdas) {
		if lambda.Holds(i) {
			return lambda
		}
	}
	return syntax.Span{First: b.function.Body, Last: b.function.Last}
}

// occurrences lists the other tokens that mean a local.
func (b *body) occurrences(l local) (all []int) {
	for i := l.at + 1; i <= l.end; i++ {
		if b.Text(i) == l.name && !isSelector(b.Text(i-1)) {
			if meant, _ := b.localAt(i); meant.at == l.at {
				all = append(all, i)
			}
		}
	}
	return all
}

func isSelector(text string) bool { return text == "." || text == "->" }

// self is the class of a method.
func (b *body) self(i int) *class {
	for _, c := range slices.Backward(b.classes) {
		if c.Holds(i) {
			return c
		}
	}
	if names := strings.Split(b.function.Name, "::"); len(names) > 1 {
		return b.classOf(names[len(names)-2:len(names)-1], 0)
	}
	// A GoogleTest case is a method of its fixture.
	if suite, _, isCase := strings.Cut(b.function.Name, "."); isCase {
		return b.classOf([]string{suite}, 0)
	}
	return nil
}

// statementAround widens a span to whole statements, since a compiler may blame any line of one.
func (b *body) statementAround(span syntax.Span) syntax.Span {
	ends := func(i int) bool {
		return slices.Contains([]string{";", "{", "}"}, b.Text(i)) || b.Tokens[i].Directive != 0
	}
	span.First, span.Last = max(span.First, b.function.First), min(span.Last, b.function.Last)
	for span.First > b.function.Body+1 && !ends(span.First-1) {
		span.First--
	}
	for span.Last < b.function.Last && !ends(span.Last) {
		span.Last++
	}
	return span
}
