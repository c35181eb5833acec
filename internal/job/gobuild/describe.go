package gobuild

import (
	"cmp"
	"go/ast"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
)

// Site describes a statement at which a goroutine can be held. All is told from the file's text
// alone, so it ranks what to try and proves nothing.
type Site struct {
	Key, Function, Statement string
	After                    bool
	// Line is its first, and EndLine the last before any block of its own.
	Line, EndLine int
	// Last is the last line of the whole statement.
	Last               int
	Sync, Locks, Calls bool
	Cases              int
	// Reads and Writes name fields, package variables and captured variables.
	Reads, Writes []string
}

// ReadSites describes the sites of a Go file.
func ReadSites(path string) ([]Site, error) {
	s, err := readSource(path)
	if err != nil {
		return nil, err
	}
	var described []Site
	shared := map[ast.Decl]*scopes{}
	line := func(at token.Pos) int { return s.positions.Position(at).Line }
	for _, each := range s.sites() {
		end := headEnd(each.statement)
		found := Site{
			Key: each.key, Function: declarationName(each.function), Statement: s.tokens(each.statement.Pos(), end), After: each.after,
			Line: line(each.statement.Pos()), EndLine: line(end), Last: line(each.statement.End()),
			Sync: syncs(each.statement), Cases: len(each.channels()),
		}
		for node := range head(each.statement) {
			if call, ok := node.(*ast.CallExpr); ok {
				found.Calls, found.Locks = true, found.Locks || !each.after && slices.Contains([]string{"Lock", "RLock"}, calleeName(call))
			}
		}
		if shared[each.function] == nil {
			shared[each.function] = newScopes(s.tree, each.function)
		}
		if !each.after {
			found.Reads, found.Writes = shared[each.function].accesses(each.statement)
		}
		described = append(described, found)
	}
	return described, nil
}

func declarationName(declaration ast.Decl) string {
	if function, ok := declaration.(*ast.FuncDecl); ok {
		if function.Recv == nil {
			return function.Name.Name
		}
		declaration := function.Recv.List[0].Type
		for node := range ast.Preorder(declaration) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name + "." + function.Name.Name
			}
		}
	}
	return "var"
}

// head yields the nodes of a statement that run as part of it, and not those of its blocks and closures.
func head(statement ast.Stmt) func(func(ast.Node) bool) {
	return func(yield func(ast.Node) bool) {
		more := true
		ast.Inspect(statement, func(node ast.Node) bool {
			if _, isBlock := node.(*ast.BlockStmt); isBlock || node == nil || !more {
				return false
			}
			more = yield(node)
			return more
		})
	}
}

func headEnd(statement ast.Stmt) token.Pos {
	for node := range ast.Preorder(statement) {
		if block, ok := node.(*ast.BlockStmt); ok {
			return block.Lbrace
		}
	}
	return statement.End()
}

const maxStatement = 100

// tokens gives source text on one line, without comments, and without what string literals hold, which may be a secret.
func (s *source) tokens(from, to token.Pos) string {
	text := s.text[s.positions.PositionFor(from, false).Offset:s.positions.PositionFor(to, false).Offset]
	file := token.NewFileSet().AddFile("", 1, len(text))
	var scan scanner.Scanner
	scan.Init(file, text, nil, 0)
	var line strings.Builder
	for end := 0; line.Len() < maxStatement; {
		at, kind, literal := scan.Scan()
		if kind == token.EOF {
			break
		} else if literal == "\n" {
			continue
		}
		word := cmp.Or(literal, kind.String())
		if file.Offset(at) > end {
			line.WriteByte(' ')
		}
		if end = file.Offset(at) + len(word); kind == token.STRING && len(word) > 2 {
			word = `"…"`
		}
		line.WriteString(word)
	}
	return line.String()
}

func calleeName(call *ast.CallExpr) string {
	switch callee := ast.Unparen(call.Fun).(type) {
	case *ast.Ident:
		return callee.Name
	case *ast.SelectorExpr:
		return callee.Sel.Name
	}
	return ""
}

// syncNames start the names of what orders goroutines, on purpose or not.
var syncNames = []string{
	"Lock", "Unlock", "RLock", "RUnlock", "TryLock", "Wait", "Done", "Signal", "Broadcast", "Do", "Go", "close", "cancel", "Err", "Sleep",
	"Load", "Store", "Swap", "CompareAndSwap", "Add", "Get", "Put", "Log", "Logf", "Print", "Printf", "Println", "Fprintf", "Acquire", "Release",
}

func syncs(statement ast.Stmt) bool {
	for node := range head(statement) {
		switch node := node.(type) {
		case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			return true
		case *ast.UnaryExpr:
			if node.Op == token.ARROW {
				return true
			}
		case *ast.CallExpr:
			name := strings.TrimRight(calleeName(node), "0123456789")
			for _, suffix := range []string{"Uintptr", "Uint", "Int", "Pointer"} {
				name = strings.TrimSuffix(name, suffix)
			}
			if slices.Contains(syncNames, name) {
				return true
			}
		}
	}
	return false
}
