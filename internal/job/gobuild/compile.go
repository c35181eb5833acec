package gobuild

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownPrefix starts the names of the files that are added.
const ownPrefix = "racedesk_"

// compilation is one call of the compiler, for one package.
type compilation struct {
	// flags start with the compiler itself, and ours are those that were taken out of them.
	flags, ours, files []string
	// changed is true once the compiler would get other input.
	changed bool
	// free is a variable whose assignments cost the inliner nothing. See freeStatement.
	free string
}

func newCompilation(args []string) *compilation {
	first := len(args)
	for first > 1 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	c := &compilation{files: slices.Clone(args[first:])}
	for _, arg := range args[:first] {
		if strings.HasPrefix(arg, FlagPrefix) {
			c.ours = append(c.ours, arg)
		} else {
			c.flags = append(c.flags, arg)
		}
	}
	return c
}

func (c *compilation) command() []string { return slices.Concat(c.flags, c.files) }

// has reports whether a switch is on. A later -gcflags can turn it off again.
func (c *compilation) has(flag string) (on bool) {
	for _, arg := range c.flags {
		if name, value, _ := strings.Cut(arg, "="); name == flag {
			on = value == "" || value == "true"
		}
	}
	return on
}

func (c *compilation) value(flag string) string {
	for i, arg := range c.flags {
		if value, joined := strings.CutPrefix(arg, flag+"="); joined {
			return value
		} else if arg == flag && i+1 < len(c.flags) {
			return c.flags[i+1]
		}
	}
	return ""
}

func (c *compilation) asked(flag string) bool {
	return slices.ContainsFunc(c.ours, func(arg string) bool { return strings.HasPrefix(arg, flag) })
}

// write puts a file beside the compiler's output, where the go command cleans up.
func (c *compilation) write(name string, text []byte) (string, error) {
	path := filepath.Join(filepath.Dir(c.value("-o")), ownPrefix+name)
	c.changed = true
	return path, os.WriteFile(path, text, 0o600)
}

// add gives the package one more file, whose declarations are in body.
func (c *compilation) add(name, body string) error {
	if len(c.files) == 0 {
		return errors.New("the package has no files")
	}
	clause, err := parser.ParseFile(token.NewFileSet(), c.files[0], nil, parser.PackageClauseOnly)
	if err != nil {
		return err
	}
	path, err := c.write(name+".go", []byte("package "+clause.Name.Name+"\n\n"+body))
	c.files = slices.Insert(c.files, 0, path)
	return err
}

// addHook adds a file of the folder hooks. Such code must compile as Go 1.0, as the package may ask for that.
func (c *compilation) addHook(name, more string) error {
	body, err := sources.ReadFile("hooks/" + name + ".go.txt")
	if err != nil {
		return err
	}
	return c.add(name, string(body)+more)
}

// addSink declares, once, the variables through which packages reach the hooks in package testing.
func (c *compilation) addSink() error {
	if slices.ContainsFunc(c.files, func(file string) bool { return filepath.Base(file) == ownPrefix+"sink.go" }) {
		return nil
	}
	return c.addHook("sink", "")
}

// replace has the compiler read text for one of its files, under that file's name and line numbers.
func (c *compilation) replace(file string, text []byte) error {
	original, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	i := slices.Index(c.files, file)
	header := "//line " + original + ":1:1\n"
	c.files[i], err = c.write(fmt.Sprintf("%d_%s", len(c.files)-i, filepath.Base(file)), append([]byte(header), bytes.TrimPrefix(text, []byte("\uFEFF"))...))
	return err
}

// coverageConfig is what the cover tool tells the compiler.
type coverageConfig struct {
	CounterPrefix string
}

func (c *compilation) coverage() (config coverageConfig, err error) {
	text, err := os.ReadFile(c.value("-coveragecfg"))
	if err != nil {
		return config, err
	}
	return config, json.Unmarshal(text, &config)
}

// freeStatement wraps a call that returns a uint32 so that the function around it is inlined as it
// was before, and reports keep their frames. The inliner does not count an assignment to a coverage
// counter. This one has no size, so nothing is stored: in a package that inlines or instantiates the
// function, the detector would see a store.
func (c *compilation) freeStatement(call string) (string, error) {
	if c.free == "" {
		if err := c.declareFreeVariable(); err != nil {
			return "", err
		}
	}
	if c.free == "_" {
		return "_ = " + call, nil
	}
	return fmt.Sprintf("%s[%s&0] = struct{}{}", c.free, call), nil
}

func (c *compilation) declareFreeVariable() error {
	if c.value("-coveragecfg") == "" {
		if c.value("-p") == "main" {
			// Counters in a program would call for the runtime of coverage.
			c.free = "_"
			return nil
		}
		// In this mode the compiler registers nothing.
		text, _ := json.Marshal(map[string]string{
			"CounterPrefix": counterPrefix + "racedesk_", "CounterMode": "testmain", "CounterGranularity": "perblock", "MetaHash": strings.Repeat("0", 32),
		})
		path, err := c.write("coveragecfg", text)
		if err != nil {
			return err
		}
		c.flags = slices.Insert(c.flags, 1, "-coveragecfg="+path)
	}
	config, err := c.coverage()
	if err != nil {
		return err
	}
	c.free = config.CounterPrefix + "free"
	return c.add("free", "var "+c.free+" [1]struct{}\n")
}

// source is a parsed file, with the text to insert into it.
type source struct {
	text      []byte
	positions *token.FileSet
	tree      *ast.File
	inserts   []insert
}

type insert struct {
	offset int
	text   string
}

func parseSource(name string, text []byte) (*source, error) {
	s := &source{text: text, positions: token.NewFileSet()}
	var err error
	s.tree, err = parser.ParseFile(s.positions, name, text, parser.SkipObjectResolution)
	return s, err
}

func readSource(path string) (*source, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseSource(path, text)
}

// insert adds text, which must hold no line break.
func (s *source) insert(at token.Pos, text string) {
	s.inserts = append(s.inserts, insert{s.positions.PositionFor(at, false).Offset, text})
}

func (s *source) edited() []byte {
	slices.SortStableFunc(s.inserts, func(a, b insert) int { return cmp.Compare(a.offset, b.offset) })
	var text []byte
	done := 0
	for _, each := range s.inserts {
		text, done = append(append(text, s.text[done:each.offset]...), each.text...), each.offset
	}
	return append(text, s.text[done:]...)
}
