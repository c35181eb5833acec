package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

var (
	quotedCommand = regexp.MustCompile("`racedesk ([a-z][^`]*)`|'racedesk ([a-z][^']*)'")
	formatVerb    = regexp.MustCompile(`%[\d.[\]]*[a-z]`)
)

// joined gives the text of a sum of strings, with 1 for each part that is no literal.
func joined(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		return joined(node.X) + joined(node.Y)
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value)
		return formatVerb.ReplaceAllString(text, "1")
	}
	return "1"
}

func TestACommandThatAMessageQuotesHasTheFlagsThatItNeeds(t *testing.T) {
	commands := map[string]string{}
	err := filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			for _, match := range quotedCommand.FindAllStringSubmatch(joined(node), -1) {
				commands[match[1]+match[2]] = path
			}
		}
		return nil
	})
	if err != nil || len(commands) < 20 {
		t.Fatalf("only %d commands were found: %v", len(commands), err)
	}
	for command, path := range commands {
		cmd, args, err := newRootCommand().Find(strings.Fields(command))
		if err == nil {
			cmd.InitDefaultHelpFlag()
			// A message may name a flag by itself.
			err = cmd.ParseFlags(append(args, "1"))
		}
		if err == nil {
			err = cmd.ValidateRequiredFlags()
		}
		if err != nil {
			t.Errorf("%s: racedesk %s: %v", path, command, err)
		}
	}
}
