package syntax

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

func (f *File) readGo(text []byte) {
	offsets := f.scanGo(text)
	f.pairBrackets()
	positions := token.NewFileSet()
	tree, _ := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	index := func(pos token.Pos) int {
		i, _ := slices.BinarySearch(offsets, positions.PositionFor(pos, false).Offset)
		return min(i, len(offsets)-1)
	}
	var name string
	add := func(start token.Pos, body *ast.BlockStmt) {
		if body != nil && body.Rbrace.IsValid() {
			f.Functions = append(f.Functions, Function{Span: Span{index(start), index(body.Rbrace)}, Body: index(body.Lbrace), Name: name})
		}
	}
	for _, declaration := range tree.Decls {
		_, inFunction := declaration.(*ast.FuncDecl)
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				name = goName(node)
				add(node.Pos(), node.Body)
			case *ast.ValueSpec:
				if !inFunction {
					name = node.Names[0].Name
				}
			case *ast.FuncLit:
				add(node.Pos(), node.Body)
			}
			return true
		})
	}
}

// scanGo fills in the tokens, and returns the offset of each.
func (f *File) scanGo(text []byte) []int {
	var offsets []int
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(text))
	s.Init(file, text, nil, 0)
	for {
		pos, kind, literal := s.Scan()
		if kind == token.EOF {
			return offsets
		}
		if kind == token.SEMICOLON && literal != ";" {
			continue
		}
		if literal == "" {
			literal = kind.String()
		}
		at := file.PositionFor(pos, false)
		offsets = append(offsets, at.Offset)
		f.Tokens = append(f.Tokens, Token{Text: literal, Line: at.Line, Column: at.Column, EndLine: at.Line + strings.Count(literal, "\n")})
	}
}

func goName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return function.Name.Name
	}
	receiver, _, _ := strings.Cut(types.ExprString(function.Recv.List[0].Type), "[")
	if strings.HasPrefix(receiver, "*") {
		receiver = "(" + receiver + ")"
	}
	return receiver + "." + function.Name.Name
}
