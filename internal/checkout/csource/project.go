// Package csource tells which variables a line of C or C++ touches, and which locks are held there.
//
// A log comes with no compiler flags, so it reads tokens, and knows the types that a file and the
// project's headers declare. What that does not settle, it calls unknown.
package csource

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/parsers/syntax"
)

const (
	// maxHeaders bounds the files that one file sees, and maxMentions those that are searched for a name.
	maxHeaders  = 200
	maxMentions = 60
	// maxDepth bounds a chain of aliases, base classes or helpers, which may be a cycle.
	maxDepth = 6
	// maxSteps bounds the search for the locks of one variable's uses, each of which walks its function and the callers.
	maxSteps = 2_000_000
)

// Project reads the files of one tree as they are needed. It is not for concurrent use.
type Project struct {
	tree     *sources.Tree
	parse    func(name string) *syntax.File
	files    map[string]*file
	mentions map[string][]string
	// steps counts the tokens that were walked, and the locals that were tried.
	steps int
	// expanded is nil until it is asked for. isExpanded is true in that one.
	expanded   *Project
	isExpanded bool
}

// New takes the function that parses, and keeps, a file of the tree.
func New(tree *sources.Tree, parse func(name string) *syntax.File) *Project {
	return &Project{tree: tree, parse: parse, files: map[string]*file{}, mentions: map[string][]string{}}
}

// file is one source file with what it declares outside its functions.
type file struct {
	*syntax.File
	project *Project
	path    string
	classes []*class
	globals map[string]declaration
	// aliases maps a typedef's name to the types that it stands for.
	aliases map[string][]string
	// arrayTypes has the typedefs of arrays.
	arrayTypes []string
	// macros has the definitions of those that may hide an access.
	macros map[string][]syntax.Span
	// defined has the names of all macros.
	defined map[string]bool
	// definitions has each macro's, once that is asked for.
	definitions map[string][]macro
	// seen is the file itself and the headers that it includes, nearest first.
	seen   []*file
	bodies map[int]*body
	// positions lists the tokens of each word, once that is asked for.
	positions map[string][]int
}

// class is a struct, a union or a class.
type class struct {
	*file
	syntax.Span
	name    string
	bases   []string
	members map[string]declaration
}

func (p *Project) file(name string) *file {
	if p.files[name] != nil {
		return p.files[name]
	}
	f := &file{
		File: p.parse(name), project: p, path: name, defined: map[string]bool{},
		globals: map[string]declaration{}, aliases: map[string][]string{}, macros: map[string][]syntax.Span{}, bodies: map[int]*body{},
	}
	p.files[name] = f
	for _, span := range f.Globals {
		f.declare(span.First, f.globals)
	}
	for _, span := range f.Defines() {
		f.defined[f.Text(span.First+2)] = true
		// One that stands for a single value hides no access.
		if name := f.Text(span.First + 2); span.Last > span.First+3 {
			f.macros[name] = append(f.macros[name], span)
		}
	}
	for i, token := range f.Tokens {
		switch {
		case token.Directive != 0:
		case token.Text == "using" && f.Text(i+2) == "=":
			f.aliases[f.Text(i+1)] = typeNames(f.File, syntax.Span{First: i + 3, Last: expressionEnd(f.File, i+3) - 1})
		case token.Text == "typedef":
			f.declare(i, nil)
		case (token.Text == "struct" || token.Text == "class" || token.Text == "union") && f.Text(i-1) != "enum":
			f.readClass(i)
		}
	}
	return f
}

func (f *file) declare(start int, variables map[string]declaration) {
	for _, d := range declarationsAt(f.File, start, false) {
		switch {
		case d.typedef:
			if f.aliases[d.name] = d.types; d.array {
				f.arrayTypes = append(f.arrayTypes, d.name)
			}
		case !d.called && variables != nil:
			variables[d.name] = d
		}
	}
}

// typeNames gives the names in a type, without its namespaces.
func typeNames(f *syntax.File, span syntax.Span) (names []string) {
	for i := span.First; i <= span.Last; i++ {
		if isWord(f, i) && f.Text(i+1) != "::" && !slices.Contains(qualifiers, f.Text(i)) {
			names = append(names, f.Text(i))
		}
	}
	return names
}

func (f *file) readClass(keyword int) {
	c, open := &class{file: f, members: map[string]declaration{}}, keyword+1
	for inBases := false; f.Text(open) != "{"; open++ {
		switch text := f.Text(open); {
		case text == ":":
			inBases = true
		case text == "<":
			if open, _ = templateArguments(f.File, open); open < 0 {
				return
			}
		case isWord(f.File, open) && f.Text(open+1) == "(" && slices.Contains(attributes, text):
			open = f.MatchingBracket(open + 1)
		case isWord(f.File, open) && inBases:
			c.bases = append(c.bases, text)
		case isWord(f.File, open) && text != "final":
			if c.name != "" && !macroName.MatchString(c.name) && f.Text(open-1) != "::" {
				return // A variable with braces for its value.
			}
			c.name = text
		case text != "::" && text != "final" && (text != "," || !inBases):
			return
		}
	}
	c.Span = syntax.Span{First: open, Last: f.MatchingBracket(open)}
	if c.name == "" && isWord(f.File, c.Last+1) {
		c.name = f.nameInside(c.Span, f.Text(c.Last+1))
	}
	for i := open; i < c.Last; i++ {
		if text := f.Text(i); i == open || text == ";" || text == "}" || text == ":" && slices.Contains(statements, f.Text(i-1)) {
			f.declare(i+1, c.members)
		} else if f.MatchingBracket(i) > i {
			i = f.MatchingBracket(i) - 1
		}
	}
	if c.name != "" {
		f.classes = append(f.classes, c)
	}
}

// nameInside names a struct with no name of its own after the member that it is, as in "Frame.u".
func (f *file) nameInside(span syntax.Span, member string) string {
	for _, outer := range slices.Backward(f.classes) {
		if d, has := outer.members[member]; has && outer.Holds(span.First) && d.at == span.Last+1 {
			name := outer.name + "." + member
			for _, each := range outer.members {
				if each.types[0] == member {
					each.types[0] = name
				}
			}
			return name
		}
	}
	return member
}

func (f *file) visible() []*file {
	if f.seen != nil {
		return f.seen
	}
	f.seen = []*file{f}
	for next := 0; next < len(f.seen); next++ {
		for _, name := range f.seen[next].includes() {
			if len(f.seen) < maxHeaders && !slices.ContainsFunc(f.seen, func(known *file) bool { return known.path == name }) {
				f.seen = append(f.seen, f.project.file(name))
			}
		}
	}
	return f.seen
}

func (f *file) includes() (names []string) {
	tree := f.project.tree
	for i, token := range f.Tokens {
		if token.Text != "include" || token.Directive == 0 || f.Text(i-1) != "#" {
			continue
		}
		name := strings.Trim(spelled(f.File, syntax.Span{First: i + 1, Last: f.Directive(i).Last}), `"<>`)
		if beside := path.Join(path.Dir(f.path), name); tree.Has(beside) {
			names = append(names, beside)
		} else if matches := tree.Matches(name); len(matches) == 1 && strings.HasSuffix("/"+matches[0], "/"+strings.TrimLeft(name, "./")) {
			names = append(names, matches[0])
		}
	}
	return names
}

// classOf finds the first of the types that is one of the project's classes.
func (f *file) classOf(types []string, depth int) *class {
	for _, name := range types {
		for _, each := range f.visible() {
			if at := slices.IndexFunc(each.classes, func(c *class) bool { return c.name == name }); at >= 0 {
				return each.classes[at]
			}
		}
		for _, each := range f.visible() {
			if others := each.aliases[name]; others != nil && depth < maxDepth {
				if c := f.classOf(others, depth+1); c != nil {
					return c
				}
			}
		}
	}
	return nil
}

// ownerOf finds the class, or the base class, that declares a member.
func (f *file) ownerOf(c *class, member string, depth int) *class {
	if c == nil || depth == maxDepth {
		return nil
	}
	if _, has := c.members[member]; has {
		return c
	}
	for _, base := range c.bases {
		if owner := f.ownerOf(f.classOf([]string{base}, 0), member, depth+1); owner != nil {
			return owner
		}
	}
	return nil
}

// classesWith lists the classes in sight that declare a member.
func (f *file) classesWith(member string) (owners []*class) {
	for _, each := range f.visible() {
		for _, c := range each.classes {
			if _, has := c.members[member]; has {
				owners = append(owners, c)
			}
		}
	}
	return owners
}

// mentioning returns the files that hold a word, and false if they are too many to read.
func (p *Project) mentioning(word string) ([]string, bool) {
	names, known := p.mentions[word]
	if !known {
		names = p.tree.Mentioning(syntax.C, word)
		p.mentions[word] = names
	}
	return names, len(names) <= maxMentions
}

// definition finds the one function of a name: in sight, or else anywhere in the project.
func (f *file) definition(name string) *body {
	files := f.visible()
	for range 2 {
		var found []*body
		for _, each := range files {
			for _, function := range each.Functions {
				if function.BareName() == name {
					found = append(found, each.bodyOf(function))
				}
			}
		}
		names, few := f.project.mentioning(name)
		if len(found) == 1 {
			return found[0]
		} else if len(found) > 1 || !few {
			return nil
		}
		files = nil
		for _, each := range names {
			files = append(files, f.project.file(each))
		}
	}
	return nil
}
